"""Outputs that are strided, transposed or very large."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import native
import randjit as rj
from frameworks import KEY, torch
from memory import available_bytes, output, peak_growth_kib
from race import IN_CACHE, IN_MEMORY, Entrant, Run, best_times, race_row, repeated
from rows import Effort, Figure, Figures, Row, Spread, faster, limit, size_name, slower

LARGE_SIZES = (2**24, 2**26, 2**28, 2**31)


def transposed(dtype: str, count: int) -> Any:
    return output(dtype, count).reshape(1 << count.bit_length() // 2, -1).T


def every_other(dtype: str, count: int) -> Any:
    return output(dtype, 2 * count)[::2]


def laid_out(subject: str, way: str) -> list[Entrant]:
    return native.one(subject, "randjit layout", way)


def layout_rows() -> Iterator[Row]:
    checks = (
        slower("transposed over dense", "transposed", "dense", 1.5),
        slower("odd over dense", "transposed, odd side", "dense", 1.5),
        slower("shard over dense", "column shard", "dense", 1.15),
    )
    for subject in native.subjects_of("randjit layout"):
        ways = ("transposed", "transposed, odd side", "column shard", "stride of 2")
        columns = {"dense": native.ours(subject)} | {way: laid_out(subject, way) for way in ways}
        for count in (IN_CACHE, IN_MEMORY):
            yield race_row("layouts", subject, count, columns, *checks)


def strided_rows() -> Iterator[Row]:
    def theirs(spec: str, view: Callable[[str, int], Any], count: int) -> Run:
        return repeated(getattr(torch().from_numpy(view("f4", count)), f"{spec}_"))

    for spec in ("uniform", "normal"):
        for name, view in (("transposed", transposed), ("stride of 2", every_other)):
            columns = {
                "randjit": laid_out(f"{spec} f32", name),
                "PyTorch": [
                    Entrant("PyTorch", "", partial(theirs, spec, view), lambda x: x.numpy())
                ],
            }
            check = faster("× PyTorch", "randjit", "PyTorch")
            yield race_row("strided", f"{spec} f32, {name}", 2**24, columns, check)


def scaling(spec: str, effort: Effort) -> Figures:
    names = [size_name(count) for count in LARGE_SIZES]
    counts = [min(count, effort.most_elements) for count in LARGE_SIZES]
    if available_bytes() < 5 * counts[-1]:
        absent = Figure(None, via="there is too little free memory")
        return dict.fromkeys([*names, "peak extra memory"], absent)
    out = output("f4", counts[-1])
    runs = [repeated(partial(rj.prepare(spec, n).fill, out[:n], KEY)) for n in counts]
    runs[0](1)
    # Laps of like length, since the best of many short ones would flatter the small sizes.
    calls = [max(1, counts[-2] // count) for count in counts]
    times: list[float] = []
    growth = peak_growth_kib(lambda: times.extend(best_times(runs, 0, calls)))
    costs = [taken / count for taken, count in zip(times, counts, strict=True)]
    figures = {name: Figure(cost) for name, cost in zip(names, costs, strict=True)}
    return figures | {"peak extra memory": Figure(growth, "KiB")}


def scaling_rows() -> Iterator[Row]:
    names = tuple(size_name(count) for count in LARGE_SIZES)
    checks = [Spread("slowest over fastest", names, at_most=1.15), limit("peak extra memory", 1024)]
    for spec in ("uniform", "normal", "gamma(2.5)", "clamp(normal(), -2, 2)"):
        yield Row("scaling", f"{spec} f32", None, partial(scaling, spec), checks)


def rows() -> list[Row]:
    return [*layout_rows(), *strided_rows(), *scaling_rows()]
