"""Every distribution that both MKL and randjit have."""

from collections.abc import Iterator

import native
import randjit as rj
from race import IN_CACHE, IN_MEMORY, race_row
from rows import Row, faster

# The default engine over MKL's Philox, and the best engine over MKL's best.
TARGETS = {
    "bits u32": (1.25, 1.15),
    "uniform f32": (1.25, 1.15),
    "normal f32": (1.35, 1.5),
    "normal f64": (0.85, 0.9),
    "exponential f32": (1.15, 1.15),
    "geometric(0.3) i32": (1.2, 1.15),
    "integers(0, 1000) i32": (2, 2),
    "bernoulli(0.3) bool": (2.3, 2.5),
    "gamma(2.5) f32": (2.8, 3),
    "beta(2, 5) f32": (1.05, 1.1),
    "poisson(100) i32": (2.5, 3),
    "binomial(100, 0.3) i32": (3, 3.5),
}
# Enough for several hundred draws of the longest.
VECTOR_ELEMENTS = 2**18


def distribution_rows() -> Iterator[Row]:
    for subject in native.subjects_of("MKL"):
        columns = native.our_engines(subject) | native.mkl(subject)
        if subject.startswith("multivariate_normal"):
            level = 1 if subject.endswith("f32") else 0.85
            check = faster("× MKL best", "randjit", "MKL best", times=level)
            philox = faster("× MKL Philox", "randjit", "MKL Philox")
            del columns["best engine"]
            yield race_row("vectors", subject, VECTOR_ELEMENTS, columns, philox, check)
            continue
        for count in (IN_CACHE, IN_MEMORY):
            default, best = TARGETS.get(subject if count == IN_CACHE else "", (None, None))
            checks = (
                faster("× MKL Philox", "randjit", "MKL Philox", times=default),
                faster("× MKL best", "randjit", "MKL best"),
                faster("best engine × MKL best", "best engine", "MKL best", times=best),
            )
            yield race_row("mkl", subject, count, columns, *checks)


def floor_rows() -> Iterator[Row]:
    check = faster("best engine × store floor", "best engine", "store floor", times=0.9)
    for subject in ("bits u32", "uniform f32"):
        stores = {"store floor": native.entrants("constant u32", "stores")}
        yield race_row("floor", subject, IN_MEMORY, native.our_engines(subject) | stores, check)


def engine_rows() -> Iterator[Row]:
    for subject in ("uniform f32", "normal f32"):
        columns = {name: native.ours(subject, name) for name in rj.engines()}
        for entrant in (*native.entrants(subject, "MKL"), *native.entrants(subject, "MKL weak")):
            columns.setdefault(f"MKL {entrant.name.split()[0]}", []).append(entrant)
        yield race_row("engines", subject, IN_CACHE, columns)


def small_rows() -> Iterator[Row]:
    checks = (
        faster("× MKL Philox", "randjit", "MKL Philox", times=1),
        faster("best engine × MKL best", "best engine", "MKL best"),
    )
    for subject in ("bits u32", "uniform f32", "normal f32", "bernoulli(0.3) bool"):
        columns = native.our_engines(subject) | native.mkl(subject)
        yield race_row("small", subject, 16, columns, *checks, per_call=True)


def rows() -> list[Row]:
    return [*distribution_rows(), *floor_rows(), *engine_rows(), *small_rows()]
