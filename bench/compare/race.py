"""Times contenders in turn, again and again, so that all meet the same noise.

Google Benchmark times the native ones. Only calls from Python are timed here.
"""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import program
from rows import PER_ELEMENT, Absent, Check, Effort, Figure, Figures, Row

IN_CACHE = 2**14
IN_MEMORY = 2**26
SHORTEST_LAP_NS = 1_000_000
LONGEST_PEER_CALL_NS = 400_000_000

Run = Callable[[int], Any]
"""Makes that many calls, and returns the last one's output."""


@dataclass(frozen=True)
class Entrant:
    """One way to fill. Entrants of one race that have the same `owner` and `name` are the same."""

    owner: str
    name: str
    make: Callable[[int], Run] | None = None
    """Sets up a fill of that many elements from Python, or raises Absent."""
    comparable: Callable[[Any], Any] | None = np.asarray
    """Turns the output into values of the race's distribution. None if it is no sample of it."""
    benchmark: str = ""
    """Or else its name in randjit_bench."""

    @property
    def key(self) -> tuple[str, str]:
        return self.owner, self.name


Columns = Mapping[str, Sequence[Entrant]]
"""A column's figure is that of its fastest entrant."""


def repeated(call: Callable[[], Any]) -> Run:
    def run(calls: int) -> Any:
        result = None
        for _ in range(calls):
            result = call()
        return result

    return run


def cores() -> int:
    return len(os.sched_getaffinity(0))


def lap(run: Run, calls: int) -> int:
    # On one core, CPU time leaves out other processes and still counts a framework's own threads.
    clock = time.process_time_ns if cores() == 1 else time.perf_counter_ns
    start = clock()
    run(calls)
    return clock() - start


def best_times(runs: Sequence[Run], seconds: float, calls: Sequence[int] = ()) -> list[float]:
    """Each run's least nanoseconds for a call, over two rounds and as many more as fit."""
    batches = list(calls) or [1] * len(runs)
    best = [np.inf] * len(runs)
    rounds, spent = 0, 0
    while rounds < 2 or (runs and spent < seconds * 1e9):
        for n, run in enumerate(runs):
            # A lap must be long enough that reading the clock does not count.
            while (taken := lap(run, batches[n])) < SHORTEST_LAP_NS:
                batches[n] *= 2
            best[n] = min(best[n], taken / batches[n])
            spent += taken
        rounds += 1
    return best


def require_same_law(samples: Mapping[tuple[str, str], Any]) -> None:
    """Catches a peer that was given the wrong parameters, by its Kolmogorov-Smirnov distance."""
    (first, expected), *others = ((key, np.sort(x, axis=None)) for key, x in samples.items())
    points = expected[:: max(1, expected.size // 256)]
    for key, sample in others:
        ours, theirs = (np.searchsorted(x, points, "right") / x.size for x in (expected, sample))
        if np.abs(ours - theirs).max() > 0.05:
            raise RuntimeError(f"{key} and {first} do not sample the same distribution")


def distinct(columns: Columns) -> list[Entrant]:
    return list({entrant.key: entrant for group in columns.values() for entrant in group}.values())


def time_in_python(
    entrants: Iterable[Entrant], count: int, seconds: float, sampled: bool
) -> dict[tuple[str, str], program.Timing]:
    runs, samples, timings = {}, {}, {}
    for entrant in entrants:
        assert entrant.make
        try:
            runs[entrant.key] = run = entrant.make(count)
        except Absent as why:
            timings[entrant.key] = program.Timing(None, str(why))
            continue
        if count <= IN_CACHE:
            output = run(1)
        if sampled and entrant.comparable:
            samples[entrant.key] = np.array(entrant.comparable(output), np.float64)
    for key, taken in zip(runs, best_times(list(runs.values()), seconds), strict=True):
        timings[key] = program.Timing(taken / count, sample=samples.get(key))
    return timings


def time_all(
    entrants: Sequence[Entrant], count: int, seconds: float, call_ns: float = 0
) -> dict[tuple[str, str], Figure]:
    """`call_ns` is what one call of each native entrant is expected to take, together."""
    sampled = count == IN_CACHE
    native = [entrant for entrant in entrants if entrant.benchmark]
    others = [entrant for entrant in entrants if not entrant.benchmark]
    share = seconds * len(native) / len(entrants)
    round_seconds = max(call_ns / 1e9, 1.4 * program.LAP_SECONDS * max(1, len(native)))
    rounds = max(2, int(share / round_seconds))
    names = [entrant.benchmark for entrant in native]
    by_name = program.time(names, count, cores(), rounds, sampled)
    timings = {entrant.key: by_name[entrant.benchmark] for entrant in native}
    if others:
        timings |= time_in_python(others, count, seconds - share, sampled)
    samples = {key: t.sample for key, t in timings.items() if t.sample is not None}
    if samples := {key: sample for key, sample in samples.items() if key[0] != "stores"}:
        require_same_law(samples)
    return {key: Figure(t.nanoseconds, via=t.why_not) for key, t in timings.items()}


def cost(figure: Figure) -> float:
    return np.inf if figure.value is None else figure.value


def finalists(group: Sequence[Entrant], heats: Mapping[tuple[str, str], Figure]) -> list[Entrant]:
    """The heat's winner, and more if they are so fast that memory may change their order."""
    ranked = sorted(group, key=lambda entrant: cost(heats[entrant.key]))
    return ranked[:1] + [entrant for entrant in ranked[1:3] if cost(heats[entrant.key]) < 0.8]


def final(
    entrants: Sequence[Entrant], heats: Mapping[tuple[str, str], Figure], count: int, seconds: float
) -> dict[tuple[str, str], Figure]:
    figures = {entrant.key: heats[entrant.key] for entrant in entrants}
    by_size: dict[int, list[Entrant]] = {}
    for entrant in entrants:
        if (expected := heats[entrant.key].value) is None:
            continue
        size = count
        while not entrant.owner.startswith("randjit") and size * expected > LONGEST_PEER_CALL_NS:
            size //= 2
        by_size.setdefault(size, []).append(entrant)
    for size, group in by_size.items():
        call_ns = size * sum(cost(heats[entrant.key]) for entrant in group if entrant.benchmark)
        for key, figure in time_all(group, size, seconds / len(by_size), call_ns).items():
            figures[key] = Figure(figure.value, cut_to=size if size < count else None)
    return figures


def race(columns: Columns, count: int, effort: Effort, per_call: bool = False) -> Figures:
    """Every entrant runs in cache. For a larger count, each column's best then run again."""
    count = min(count, effort.most_elements)
    if count <= IN_CACHE:
        results, fields = time_all(distinct(columns), count, 0.5 * effort.seconds), columns
    else:
        heats = time_all(distinct(columns), IN_CACHE, 0.05 * effort.seconds)
        fields = {name: finalists(group, heats) for name, group in columns.items()}
        seconds = 1.5 if count >= 2**24 else 0.25
        results = final(distinct(fields), heats, count, seconds * effort.seconds)
    figures = {}
    for name, group in fields.items():
        winner = min(group, key=lambda entrant: cost(results[entrant.key]))
        figures[name] = figure = results[winner.key]
        if figure.value is not None:
            value, unit = (figure.value * count, "ns") if per_call else (figure.value, PER_ELEMENT)
            words = winner.name.split() if len(columns[name]) > 1 else []
            via = " ".join(word for word in words if word not in name.split())
            figures[name] = Figure(value, unit, via, figure.cut_to)
    return figures


def race_row(
    table: str,
    name: str,
    count: int,
    columns: Columns,
    *checks: Check,
    per_call: bool = False,
    all_cores: bool = False,
) -> Row:
    def measure(effort: Effort) -> Figures:
        return race(columns, count, effort, per_call)

    return Row(table, name, count, measure, list(checks), all_cores)
