"""Every distribution that both MKL and randjit have."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import mkl
import native
import numpy as np
import randjit as rj
from mkl import Generator
from race import IN_CACHE, IN_MEMORY, race_row
from rows import Row, faster

# Without VAES, AES is too narrow to pass MKL's best engines.
LEAD = 1.2 if " vaes" in Path("/proc/cpuinfo").read_text() else 1.0

GAUSSIAN = {"ICDF": 2, "Box-Muller": 1}
LOGNORMAL = {"ICDF": 1, "Box-Muller": 0}
WEIGHTS = np.array([0.1, 0.2, 0.3, 0.4])
MEAN = np.zeros(4, np.float32)
COV = np.eye(4) + 1
FACTOR = np.linalg.cholesky(COV).astype(np.float32)


@dataclass(frozen=True)
class Case:
    spec: str
    dtype: str
    theirs: Generator
    over_philox: float = 1.15
    over_best: float | None = None
    best_over_best: float | None = None
    width: int = 0
    label: str = ""

    @property
    def name(self) -> str:
        return f"{self.label or self.spec} {self.dtype}"


BITS = Case("bits", "u32", Generator("viRngUniformBits32"), 1.4, None, LEAD)
UNIFORM = Case("uniform", "f32", Generator("vsRngUniform", "ff", (0, 1)), 1.4, None, LEAD)
NORMAL = Case("normal", "f32", Generator("vsRngGaussian", "ff", (0, 1), GAUSSIAN), 1.5, None, LEAD)
BERNOULLI = Case(
    "bernoulli(0.3)", "bool", Generator("viRngBernoulli", "d", (0.3,)), 1.5, None, LEAD
)
CASES = [
    BITS,
    Case("bits", "u64", Generator("viRngUniformBits64")),
    UNIFORM,
    Case("uniform", "f64", Generator("vdRngUniform", "dd", (0, 1)), 0.8),
    NORMAL,
    Case("normal", "f64", Generator("vdRngGaussian", "dd", (0, 1), GAUSSIAN), 0.9),
    BERNOULLI,
    Case("integers(0, 1000)", "i32", Generator("viRngUniform", "ii", (0, 1000)), 2, None, LEAD),
    Case("exponential", "f32", Generator("vsRngExponential", "ff", (0, 1)), best_over_best=1),
    Case("laplace", "f32", Generator("vsRngLaplace", "ff", (0, 1))),
    Case("weibull(1.5)", "f32", Generator("vsRngWeibull", "fff", (1.5, 0, 1))),
    Case("cauchy", "f32", Generator("vsRngCauchy", "ff", (0, 1))),
    Case("rayleigh", "f32", Generator("vsRngRayleigh", "ff", (0, 2**0.5))),
    Case("lognormal", "f32", Generator("vsRngLognormal", "ffff", (0, 1, 0, 1), LOGNORMAL)),
    # MKL's is the law of a minimum.
    Case("gumbel", "f32", Generator("vsRngGumbel", "ff", (0, 1), comparable=np.negative)),
    Case("gamma(2.5)", "f32", Generator("vsRngGamma", "fff", (2.5, 0, 1)), over_best=1.5),
    Case("gamma(0.3)", "f32", Generator("vsRngGamma", "fff", (0.3, 0, 1)), over_best=1.5),
    Case("beta(2, 5)", "f32", Generator("vsRngBeta", "ffff", (2, 5, 0, 1)), over_best=1),
    Case("chi_square(5)", "f32", Generator("vsRngChiSquare", "i", (5,))),
    Case(
        f"multivariate_normal(0, {COV.tolist()})",
        "f32",
        Generator("vsRngGaussianMV", "iiQQ", (4, 0, MEAN, FACTOR), GAUSSIAN),
        width=4,
        label="multivariate_normal of 4",
    ),
    # MKL's counts failures, not trials.
    Case(
        "geometric(0.3)",
        "i32",
        Generator("viRngGeometric", "d", (0.3,), comparable=lambda failures: failures + 1),
    ),
    Case("poisson(4)", "i32", Generator("viRngPoisson", "d", (4,)), over_best=3),
    Case("poisson(100)", "i32", Generator("viRngPoisson", "d", (100,)), over_best=3),
    Case("binomial(100, 0.3)", "i32", Generator("viRngBinomial", "id", (100, 0.3)), over_best=3),
    Case("negative_binomial(5, 0.3)", "i32", Generator("viRngNegBinomial", "dd", (5, 0.3))),
    Case(
        "hypergeometric(300, 700, 100)",
        "i32",
        Generator("viRngHypergeometric", "iii", (1000, 100, 300)),
    ),
    Case(
        f"multinomial(20, {WEIGHTS.tolist()})",
        "i32",
        Generator("viRngMultinomial", "iiQ", (20, 4, WEIGHTS)),
        width=4,
        label="multinomial(20) of 4",
    ),
]


def distribution_rows() -> Iterator[Row]:
    for case in CASES:
        columns = native.our_engines(case.spec, case.dtype, case.width)
        columns |= case.theirs.columns(case.dtype, case.width)
        checks = (
            faster("× MKL Philox", "randjit", "MKL Philox", times=case.over_philox),
            faster("× MKL best", "randjit", "MKL best", times=case.over_best),
            faster("best engine × MKL best", "best engine", "MKL best", times=case.best_over_best),
        )
        for count in (IN_CACHE, IN_MEMORY):
            yield race_row("mkl", case.name, count, columns, *checks)


def floor_row() -> Row:
    columns = native.our_engines("bits", "u32") | {"store floor": native.stores()}
    check = faster("best engine × store floor", "best engine", "store floor", times=0.9)
    return race_row("floor", BITS.name, IN_MEMORY, columns, check)


def engine_rows() -> Iterator[Row]:
    for case in (UNIFORM, NORMAL):
        ours = {name: [native.ours(case.spec, engine=name)] for name in rj.engines()}
        theirs = {
            f"MKL {name}": case.theirs.entrants(name, case.dtype)
            for name in mkl.ENGINES | mkl.NARROW_ENGINES
        }
        yield race_row("engines", case.name, IN_CACHE, ours | theirs)


def small_rows() -> Iterator[Row]:
    for case in (BITS, UNIFORM, NORMAL, BERNOULLI):
        columns = native.our_engines(case.spec, case.dtype) | case.theirs.columns(case.dtype)
        checks = (
            faster("× MKL Philox", "randjit", "MKL Philox", times=1),
            faster("best engine × MKL best", "best engine", "MKL best"),
        )
        yield race_row("small", case.name, 16, columns, *checks, per_call=True)


def rows() -> list[Row]:
    return [*distribution_rows(), floor_row(), *engine_rows(), *small_rows()]
