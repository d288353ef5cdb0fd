"""NumPy, PyTorch, JAX, Randompack, Random123 and <random>."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import native
import numpy as np
import randjit as rj
from frameworks import KEY, from_python, torch, with_jax, with_numpy, with_randompack, with_torch
from race import IN_CACHE, IN_MEMORY, Entrant, race_row
from rows import Row, faster

SIZES = (16, 2**8, 2**12, 2**16, 2**20, 2**24, 2**28)
FRAMEWORKS = ("NumPy", "PyTorch", "JAX")
WEIGHTS = np.array([0.1, 0.2, 0.3, 0.4])
COV = np.eye(4) + 1 / 4


def peers(spec: str, numpy: Any, pytorch: Any, *jax: Any) -> dict[str, list[Entrant]]:
    return {
        "NumPy": with_numpy(numpy),
        "PyTorch": [with_torch(pytorch)],
        "JAX": with_jax(*jax),
        "Random123": native.entrants(f"{spec} f32", "Random123"),
        "<random>": native.entrants(f"{spec} f32", "<random>"),
    }


@cache
def gamma_shapes(count: int) -> Any:
    return torch().tensor(2.5).expand(count)


PEERS = {
    "uniform": peers(
        "uniform", lambda g, x: g.random(dtype="f4", out=x), lambda x: x.uniform_(), "uniform"
    ),
    "normal": peers(
        "normal", lambda g, x: g.standard_normal(dtype="f4", out=x), lambda x: x.normal_(), "normal"
    ),
    "exponential": peers(
        "exponential",
        lambda g, x: g.standard_exponential(dtype="f4", out=x),
        lambda x: x.exponential_(),
        "exponential",
    ),
    "gamma(2.5)": peers(
        "gamma(2.5)",
        lambda g, x: g.standard_gamma(2.5, dtype="f4", out=x),
        lambda x: torch()._standard_gamma(gamma_shapes(len(x))),
        "gamma",
        2.5,
    ),
}
del PEERS["gamma(2.5)"]["Random123"]


def framework_rows() -> Iterator[Row]:
    check = faster("× best framework", "randjit", *FRAMEWORKS, times=4)
    bits = {
        "randjit": native.ours("bits u32"),
        "NumPy": with_numpy(lambda g, x: g.bit_generator.random_raw(x.size // 2).view("u4")),
        "JAX": with_jax("bits"),
        "Random123": native.entrants("bits u32", "Random123"),
        "<random>": native.entrants("bits u32", "<random>"),
    }
    for count in (IN_CACHE, IN_MEMORY):
        for spec, theirs in PEERS.items():
            columns = {"randjit": native.ours(f"{spec} f32")} | theirs
            yield race_row("frameworks", f"{spec} f32", count, columns, check)
        without_torch = faster(check.label, "randjit", "NumPy", "JAX")
        yield race_row("frameworks", "bits u32", count, bits, without_torch)


def size_rows(table: str, all_cores: bool) -> Iterator[Row]:
    for spec in ("uniform", "normal"):
        subject = f"{spec} f32"
        theirs = native.mkl(subject) | PEERS[spec]
        columns = native.our_engines(subject) | theirs
        check = faster("best engine × best peer", "best engine", *theirs)
        for count in SIZES:
            yield race_row(table, subject, count, columns, check, all_cores=all_cores)


def shuffles(generator: Any, out: Any) -> Any:
    return generator.permuted(np.broadcast_to(np.arange(8), (out.size // 8, 8)), axis=1)


def method(name: str, *params: Any, width: int = 1) -> Callable[[Any, Any], Any]:
    return lambda generator, out: getattr(generator, name)(*params, size=out.size // width)


# NumPy's nearest call for each of the distributions that has no target of its own.
NUMPY: list[tuple[str, str, Callable[[Any, Any], Any]]] = [
    ("lognormal", "f32", method("lognormal")),
    ("log_gamma(2.5)", "f32", lambda g, x: np.log(g.standard_gamma(2.5, dtype="f4", out=x), out=x)),
    ("chi_square(5)", "f32", method("chisquare", 5)),
    ("student_t(5)", "f32", method("standard_t", 5)),
    ("fisher_f(5, 10)", "f32", method("f", 5, 10)),
    ("cauchy", "f32", method("standard_cauchy")),
    ("laplace", "f32", method("laplace")),
    ("logistic", "f32", method("logistic")),
    ("gumbel", "f32", method("gumbel")),
    ("weibull(1.5)", "f32", method("weibull", 1.5)),
    ("pareto(3)", "f32", lambda g, x: g.pareto(3, x.size) + 1),
    ("rayleigh", "f32", method("rayleigh")),
    ("triangular(0, 1, 3)", "f32", method("triangular", 0, 1, 3)),
    ("von_mises(0, 4)", "f32", method("vonmises", 0, 4)),
    ("inverse_gaussian(1, 3)", "f32", method("wald", 1, 3)),
    ("power(3)", "f32", method("power", 3)),
    ("noncentral_chi_square(5, 2)", "f32", method("noncentral_chisquare", 5, 2)),
    ("noncentral_f(5, 10, 2)", "f32", method("noncentral_f", 5, 10, 2)),
    ("logseries(0.6)", "i64", method("logseries", 0.6)),
    ("bernoulli(0.3)", "bool", lambda g, x: g.random(dtype="f4", out=x) < 0.3),
    ("integers(0, 1000)", "i64", method("integers", 0, 1000)),
    (f"integers(0, {10**12})", "i64", method("integers", 0, 10**12)),
    ("rademacher", "i64", lambda g, x: g.integers(0, 2, x.size) * 2 - 1),
    ("geometric(0.3)", "i64", method("geometric", 0.3)),
    ("negative_binomial(5, 0.3)", "i64", method("negative_binomial", 5, 0.3)),
    ("hypergeometric(300, 700, 100)", "i64", method("hypergeometric", 300, 700, 100)),
    ("zipf(2)", "i64", method("zipf", 2)),
]
EIGHT, THOUSAND = (np.arange(1, n + 1) / (n * (n + 1) / 2) for n in (8, 1000))
NUMPY += [
    ("categorical of 4", "i64", lambda g, x: g.choice(4, x.size, p=WEIGHTS)),
    ("categorical of 8", "i32", lambda g, x: g.choice(8, x.size, p=EIGHT)),
    ("categorical of 1000", "i32", lambda g, x: g.choice(1000, x.size, p=THOUSAND)),
    ("dirichlet of 4", "f32", method("dirichlet", [1, 2, 3, 4], width=4)),
    ("multinomial(20) of 4", "i64", method("multinomial", 20, WEIGHTS, width=4)),
    ("multivariate_normal of 4", "f32", method("multivariate_normal", np.zeros(4), COV, width=4)),
    (
        "multivariate_hypergeometric of 4",
        "i64",
        method("multivariate_hypergeometric", [30, 20, 40, 10], 35, width=4),
    ),
    ("permutation of 8", "i64", shuffles),
    ("permutation of the whole", "i64", lambda g, x: g.permutation(x.size)),
]


@cache
def spread(low: float, high: float, count: int, dtype: str) -> Any:
    return np.random.default_rng(1).uniform(low, high, count).astype(dtype)


def numpy_row(name: str, ours: Entrant, draw: Callable[[Any, Any], Any], times: float = 2) -> Row:
    columns = {"randjit": [ours], "NumPy": with_numpy(draw)}
    return race_row(
        "numpy", name, 2**18, columns, faster("× NumPy", "randjit", "NumPy", times=times)
    )


def numpy_rows() -> Iterator[Row]:
    for spec, dtype, draw in NUMPY:
        yield numpy_row(f"{spec} {dtype}", native.ours(f"{spec} {dtype}")[0], draw)
    rates, shapes = partial(spread, 0.5, 50, dtype="f8"), partial(spread, 0.2, 5, dtype="f4")
    yield numpy_row(
        "poisson, a rate in [0.5, 50) for each i64",
        from_python("", lambda x: rj.fill(x, "poisson", KEY, rate=rates(x.size)), "i8"),
        lambda g, x: g.poisson(rates(x.size)),
        times=3,
    )
    yield numpy_row(
        "gamma, a shape in [0.2, 5) for each f32",
        from_python("", lambda x: rj.fill(x, "gamma", KEY, alpha=shapes(x.size))),
        lambda g, x: g.standard_gamma(shapes(x.size), dtype="f4", out=x),
        times=3,
    )


def torch_rows() -> Iterator[Row]:
    def fill_(out: Any) -> Any:
        import randjit.torch

        return randjit.torch.fill_(out, "normal", KEY)

    def row(name: str, ours: Entrant, theirs: Entrant, times: float) -> Row:
        check = faster("× PyTorch", "randjit", "PyTorch", times=times)
        return race_row("pytorch", name, 2**24, {"randjit": [ours], "PyTorch": [theirs]}, check)

    for name, dtype, times in (("f32", "float32", 4), ("bf16", "bfloat16", 10)):
        theirs = with_torch(lambda x: x.normal_(), dtype)
        yield row(f"fill_ with normal {name}", with_torch(fill_, dtype, "randjit"), theirs, times)
    truncated = with_torch(lambda x: torch().nn.init.trunc_normal_(x))
    spec = "truncated_normal(0, 1, -2, 2)"
    yield row(f"{spec} f32", native.ours(f"{spec} f32")[0], truncated, 2)


def randompack_rows() -> Iterator[Row]:
    draws: dict[str, Callable[[Any, Any], Any]] = {
        "uniform": lambda g, x: g.unif(out=x),
        "normal": lambda g, x: g.normal(out=x),
        "exponential": lambda g, x: g.exp(out=x),
        "gamma(2.5)": lambda g, x: g.gamma(shape=2.5, out=x),
    }
    for spec, draw in draws.items():
        for dtype, code in (("f32", "f4"), ("f64", "f8")):
            subject = f"{spec} {dtype}"
            columns = native.our_engines(subject) | {"Randompack": with_randompack(draw, code)}
            target = 1.5 if subject == "normal f64" else None
            checks = (
                faster("× Randompack", "randjit", "Randompack"),
                faster("best engine × Randompack", "best engine", "Randompack", times=target),
            )
            yield race_row("randompack", subject, 2**16, columns, *checks)


def thread_row() -> Row:
    def on(threads: int) -> Entrant:
        return from_python(str(threads), lambda x: rj.fill(x, "normal", KEY, threads=threads))

    one, two = on(1), on(2)
    columns = {"one thread": [one], "two threads": [two]}
    check = faster("two × one", "two threads", "one thread", times=1.8)
    return race_row("threads", "normal f32", IN_MEMORY, columns, check, all_cores=True)


def rows() -> list[Row]:
    return [
        *framework_rows(),
        *numpy_rows(),
        *torch_rows(),
        *randompack_rows(),
        *size_rows("sizes", all_cores=False),
        *size_rows("all-cores", all_cores=True),
        thread_row(),
    ]
