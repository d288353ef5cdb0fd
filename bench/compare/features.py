"""Expressions, other frameworks' streams, and calls from Python."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import native
import numpy as np
import randjit as rj
from frameworks import KEY, from_python, torch, with_jax, with_numpy, with_torch
from memory import output
from race import IN_CACHE, IN_MEMORY, Entrant, Run, race_row, repeated
from rows import Check, Row, faster, limit, slower

LARGE = 2**24


@cache
def spare(count: int) -> Any:
    return np.ones(count, np.float32)


def expression(spec: str, dtype: str = "f4", **params: float) -> Entrant:
    return from_python(spec, lambda x: rj.fill(x, spec, KEY, **params), dtype)


def numpy_clamp(generator: Any, out: Any) -> Any:
    generator.standard_normal(dtype="f4", out=out)
    return np.multiply(out.clip(-2, 2, out=out), 0.5, out=out)


def numpy_outliers(generator: Any, out: Any) -> Any:
    # Laplace as an exponential with a random sign, and normals only where they are needed.
    generator.standard_exponential(dtype="f4", out=out)
    uniform = generator.random(dtype="f4", out=spare(out.size))
    chosen = np.flatnonzero(uniform < 0.1)
    np.copysign(out, np.subtract(uniform, 0.55, out=uniform), out=out)
    out[chosen] = generator.standard_normal(chosen.size, dtype="f4") * 2 + 5
    return out


def numpy_weibull(generator: Any, out: Any) -> Any:
    generator.random(dtype="f4", out=out)
    np.negative(np.log1p(np.negative(out, out=out), out=out), out=out)
    return np.multiply(np.power(out, 1 / 1.5, out=out), 2, out=out)


def numpy_dropout(generator: Any, out: Any) -> Any:
    np.multiply(out, generator.random(dtype="f4", out=spare(out.size)) < 0.9, out=out)
    return np.multiply(out, 1 / 0.9, out=out)


def torch_dropout(out: Any) -> Any:
    return out.mul_(torch().from_numpy(spare(len(out))).bernoulli_(0.9)).mul_(1 / 0.9)


def on_ones(entrant: Entrant) -> Entrant:
    """For a fill that reads its output, where an earlier row may have left slow subnormals."""

    def make(count: int) -> Run:
        assert entrant.make is not None
        output("f4", count).fill(1)
        return entrant.make(count)

    return replace(entrant, make=make, comparable=None)


def expression_row(name: str, ours: Entrant, theirs: dict[str, list[Entrant]], *more: Check) -> Row:
    check = faster("× best other form", "randjit", *theirs, times=3)
    return race_row("expressions", name, LARGE, {"randjit": [ours]} | theirs, check, *more)


def expression_rows() -> Iterator[Row]:
    yield expression_row(
        "clamped normal",
        expression("clamp(normal(0, sigma), -2 * sigma, 2 * sigma)", sigma=0.5),
        {
            "NumPy": with_numpy(numpy_clamp),
            "PyTorch": [with_torch(lambda x: x.normal_(0, 0.5).clamp_(-1, 1))],
        },
    )
    yield expression_row(
        "outliers with where",
        expression("where(bernoulli(0.1), normal(5, 2), laplace(0, 1))"),
        {"NumPy": with_numpy(numpy_outliers)},
    )
    yield expression_row(
        "poisson of a gamma",
        expression("poisson(gamma(r, scale=theta))", "i8", r=3, theta=2),
        {"NumPy": with_numpy(lambda g, x: g.negative_binomial(3, 1 / 3, x.size))},
    )
    weibull = with_torch(lambda x: x.uniform_().neg_().log1p_().neg_().pow_(1 / 1.5).mul_(2))
    yield expression_row(
        "Weibull by inversion",
        expression("scale * (-log1p(-uniform())) ** (1 / k)", scale=2, k=1.5),
        {"NumPy": with_numpy(numpy_weibull), "PyTorch": [weibull]},
    )
    dropout = with_torch(lambda x: torch().nn.functional.dropout(x, 0.1, inplace=True))
    ours = from_python("", lambda x: rj.fill(x, "x * bernoulli(1 - p) / (1 - p)", KEY, x=x, p=0.1))
    yield expression_row(
        "dropout in place",
        on_ones(ours),
        {
            "NumPy": [on_ones(entrant) for entrant in with_numpy(numpy_dropout)],
            "PyTorch": [on_ones(with_torch(torch_dropout, name="mask reused"))],
            "PyTorch's dropout": [on_ones(dropout)],
        },
        faster("× PyTorch's dropout", "randjit", "PyTorch's dropout", times=10),
    )


def affine_row() -> Row:
    built_in, written = "normal(m, s)", "normal() * s + m"
    columns = {f"`{spec}`": [expression(spec, m=1, s=2)] for spec in (built_in, written)}
    check = slower("time ratio", f"`{written}`", f"`{built_in}`", 1.05)
    return race_row("affine", "f32", LARGE, columns, check)


def stream_rows() -> Iterator[Row]:
    subjects = native.subjects_of("randjit stream")
    for subject, stream in ((s, e) for s in subjects for e in native.entrants(s, "randjit stream")):
        name = stream.name
        columns = {"stream": [stream], "native": native.ours(subject)}
        target = 0.8 if name == "xla Philox" else None
        checks = [faster("× native", "stream", "native", times=target)]
        if name == "jax_threefry":
            columns["JAX"] = with_jax(subject.split()[0])
            checks.append(faster("× JAX", "stream", "JAX", times=4))
        for count in (IN_CACHE, IN_MEMORY) if target or "JAX" in columns else (IN_CACHE,):
            yield race_row("streams", f"{name} {subject}", count, columns, *checks)


def statement(code: str) -> Callable[[int], Run]:
    """Loops over `code` itself, with no call around it."""

    def make(count: int) -> Run:
        names: dict[str, Any] = {
            "rj": rj,
            "np": np,
            "key": KEY,
            "out": output("f4", count),
            "plan": rj.prepare("normal", count),
            "rng": np.random.default_rng(42),
        }
        exec(f"def run(calls):\n for _ in range(calls): {code}", names)
        run: Run = names["run"]
        return run

    return make


def call_rows() -> Iterator[Row]:
    numpy = Entrant("NumPy", "", statement("rng.standard_normal(out=out, dtype=np.float32)"))
    for code, most_ns in (
        ("plan.fill(out, key)", 1000),
        ("rj.fill(out, 'normal', key)", 2000),
        ("rj.fill(out, 'normal', key, std=0.02)", 2000),
        ("rj.fill(out, 'normal() * s', key, s=0.02)", 2000),
    ):
        columns = {"randjit": [Entrant("randjit", "", statement(code))], "NumPy": [numpy]}
        checks = limit("randjit", most_ns), faster("× NumPy", "randjit", "NumPy")
        yield race_row("calls", f"`{code}`", 16, columns, *checks, per_call=True)
    columns = {
        "randjit": [Entrant("randjit", "", statement("rj.normal(key, 16)"))],
        "NumPy": [Entrant("NumPy", "", statement("rng.normal(0, 1, 16)"))],
    }
    check = faster("× NumPy", "randjit", "NumPy", times=1 / 1.1)
    yield race_row("calls", "`rj.normal(key, 16)`", 16, columns, check, per_call=True)


def fresh_row(name: str, ours: Callable[[], Any], theirs: Callable[[], Any], times: float) -> Row:
    columns = {
        "randjit": [Entrant("randjit", "", lambda _: repeated(ours))],
        "NumPy": [Entrant("NumPy", "", lambda _: repeated(theirs))],
    }
    check = faster("× NumPy", "randjit", "NumPy", times=times)
    return replace(race_row("tables", name, 1, columns, check, per_call=True), count=None)


def table_rows() -> Iterator[Row]:
    """Calls whose time goes to a table of their parameters."""
    generator = np.random.default_rng(1)
    weights = generator.dirichlet(np.ones(10**5))
    yield fresh_row(
        "one draw from 10^5 weights",
        lambda: rj.categorical(KEY, (), weights),
        lambda: generator.choice(weights.size, p=weights),
        1 / 1.4,
    )
    mean, cov = np.zeros(300), np.eye(300) + 1 / 300
    yield fresh_row(
        "1,000 multivariate normals of 300, f64",
        lambda: rj.multivariate_normal(KEY, (1000, 300), mean, cov, dtype="f64"),
        lambda: generator.multivariate_normal(mean, cov, 1000, method="cholesky"),
        1.5,
    )


def allocation_row() -> Row:
    new = Entrant("randjit", "new", lambda count: repeated(lambda: rj.normal(KEY, count)))
    columns = {"in place": [expression("normal")], "into a new array": [new]}
    check = slower("time ratio", "into a new array", "in place")
    return race_row("allocation", "normal f32", LARGE, columns, check)


def rows() -> list[Row]:
    return [
        *expression_rows(),
        affine_row(),
        *stream_rows(),
        *call_rows(),
        *table_rows(),
        allocation_row(),
    ]
