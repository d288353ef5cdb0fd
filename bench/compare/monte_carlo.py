"""Whole simulations: loops, sums, tables and Sobol points."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import randjit as rj
from frameworks import KEY, imported
from memory import peak_growth_kib
from race import IN_CACHE, Entrant, Run, race_row, repeated
from rows import Effort, Figure, Figures, Row, faster, limit, slower

ASIAN = """
s = s0; total = 0
for t in range(steps) { s = s * exp(drift + vol * normal()); total = total + s }
max(total / steps - strike, 0)
"""
STEPS, DRIFT, VOL = 64, 0.03 / 64, 0.2 / 8
OPTION: dict[str, Any] = {"s0": 100, "steps": STEPS, "drift": DRIFT, "vol": VOL, "strike": 100}
RNG = np.random.default_rng(42)
RESAMPLED = 10**4


def job(owner: str, call: Callable[[int], Any], name: str = "") -> list[Entrant]:
    """`call` takes the number of draws, and gives no samples."""

    def make(count: int) -> Run:
        call(min(count, IN_CACHE))
        return repeated(partial(call, count))

    return [Entrant(owner, name, make, None)]


def asian_in_numpy(draws: int) -> float:
    total, paths = 0.0, draws // STEPS
    block = np.empty((min(paths, 512), STEPS))
    for _ in range(paths // len(block)):
        RNG.standard_normal(out=block)
        block *= VOL
        block += DRIFT
        prices = np.exp(np.cumsum(block, axis=1, out=block), out=block)
        total += np.maximum(100 * prices.mean(axis=1) - 100, 0).sum()
    return total / paths


@cache
def asian_in_numba() -> Any:
    def price(rng: Any, paths: int) -> float:
        payoffs = 0.0
        for _ in range(paths):
            s, total = 100.0, 0.0
            for _ in range(STEPS):
                s *= np.exp(DRIFT + VOL * rng.standard_normal())
                total += s
            payoffs += max(total / STEPS - 100, 0)
        return payoffs / paths

    return imported("numba").njit(fastmath=True)(price)


@cache
def data(points: int) -> Any:
    return np.sort(RNG.normal(size=points))


def bootstrap(draws: int) -> Any:
    shape = max(draws // RESAMPLED, 1), RESAMPLED
    text = "v[integers(0, n)]"
    return rj.reduce("mean", text, KEY, shape, 1, "f64", v=data(RESAMPLED), n=RESAMPLED)


def bootstrap_in_numpy(draws: int) -> Any:
    values = data(RESAMPLED)
    rounds = range(max(draws // RESAMPLED, 1))
    return [values[RNG.integers(0, RESAMPLED, RESAMPLED)].mean() for _ in rounds]


@cache
def grid(points: int) -> Any:
    return np.linspace(0, 1, points)


def sobol_in_scipy(count: int) -> Run:
    engine = imported("scipy.stats.qmc").Sobol(64, rng=RNG)
    return repeated(lambda: engine.reset().random(count // 64))


def speed_rows() -> Iterator[Row]:
    def row(name: str, ours: list[Entrant], **peers: tuple[list[Entrant], float]) -> Row:
        columns = {"randjit": ours} | {peer: entrants for peer, (entrants, _) in peers.items()}
        checks = (faster(f"× {peer}", "randjit", peer, times=peers[peer][1]) for peer in peers)
        return race_row("monte-carlo", name, 2**22, columns, *checks)

    yield row(
        "Asian option of 64 steps f64",
        job("randjit", lambda draws: rj.estimate(ASIAN, KEY, draws // STEPS, **OPTION)),
        NumPy=(job("NumPy", asian_in_numpy), 5),
        numba=(job("numba", lambda draws: asian_in_numba()(RNG, draws // STEPS)), 3.5),
    )
    yield row(
        "bootstrap means of 10^4",
        job("randjit", bootstrap),
        NumPy=(job("NumPy", bootstrap_in_numpy), 4),
    )
    yield row(
        "quantiles of 10^6 points f64",
        job("randjit", lambda n: rj.sample("quantiles(v)", KEY, n, "f64", v=data(10**6))),
        NumPy=(job("NumPy", lambda n: np.interp(RNG.random(n), grid(10**6), data(10**6))), 2),
    )
    yield row(
        "sobol of 64, scrambled f64",
        job("randjit", lambda n: rj.sobol(KEY, (n // 64, 64))),
        SciPy=([Entrant("SciPy", "", sobol_in_scipy, None)], 1),
    )


def normal_sum(draws: int, threads: int = 0) -> Any:
    return rj.reduce("sum", "normal", KEY, draws, threads=threads)


def sum_rows() -> Iterator[Row]:
    def filled(count: int) -> Run:
        out = np.empty(4 * IN_CACHE, "f4")[:count]
        plan = rj.prepare("normal", out.shape)
        return repeated(lambda: [plan.fill(out, KEY) for _ in range(count // out.size)])

    columns = {
        "sum": job("randjit", normal_sum),
        "fill in cache": [Entrant("randjit", "fill", filled, None)],
    }
    check = slower("time ratio", "sum", "fill in cache", 1.3)
    yield race_row("sums", "normal f32", 2**24, columns, check)

    one, two = (job("randjit", partial(normal_sum, threads=n), str(n)) for n in (1, 2))
    check = faster("two × one", "two threads", "one thread", times=1.8)
    columns = {"one thread": one, "two threads": two}
    yield race_row("threads", "sum of normal f32", 2**28, columns, check, all_cores=True)

    def memory(effort: Effort) -> Figures:
        normal_sum(10**6)
        draws = 10**10 if effort.seconds else 10**6
        return {"extra memory": Figure(peak_growth_kib(lambda: normal_sum(draws)), "KiB")}

    yield Row("sums", "10^10 draws, over 10^6", None, memory, [limit("extra memory", 4096)])


def rows() -> list[Row]:
    return [*speed_rows(), *sum_rows()]
