#!/usr/bin/env python3
"""Fits the math library's polynomials and prints core/src/math/coefficients.hpp.

Needs mpmath and NumPy. Pass the output through clang-format. The coefficients are part of every
stream's bits, so the committed header is the authority: run this to add a polynomial.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp
import numpy as np

mp.mp.dps = 60
NODES = 240
Real = Any  # mpmath has no type annotations


@dataclass(frozen=True)
class Fit:
    """A polynomial for `function` on [low, high], with the least worst relative error."""

    name: str
    meaning: str
    function: Callable[[Real], Real]
    low: float
    high: float
    terms: tuple[int, int]  # for f32 and f64; 0 where that type has no use for it


def sine_by_gap(t: Real) -> Real:
    x = mp.sqrt(0.25 - t)
    return mp.sinpi(x) / x


def atanh_rest(z: Real, skipped: int) -> Real:
    """The series of 2 atanh(s) / s in z = s^2, from the power `skipped` on."""
    return 2 * mp.hyp2f1(1, skipped + 0.5, skipped + 1.5, z) / (2 * skipped + 1)


def odd_rest(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def scaled_erfc(t: Real) -> Real:
    x = 3 * (1 + t) / (1 - t)
    return (x + 0.5) * mp.exp(x * x) * mp.erfc(x)


def erfinv_ratio(w: Real) -> Real:
    """erfinv(x) / x for w = -log(1 - x^2)."""
    x = mp.sqrt(-mp.expm1(-w))
    log_tail = -w - mp.log1p(x)
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) - log_tail, mp.sqrt(w)) / x


def stirling_ratio(t: Real) -> Real:
    x = 6 / (t + 1) - 2
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


FITS = [
    Fit("unit_log", "-log(1 + x/2) / x", lambda x: -mp.log1p(x / 2) / x, -1, 0, (9, 0)),
    Fit("radius_log", "-2 log(1 + x/2) / x", lambda x: -2 * mp.log1p(x / 2) / x, -1, 0, (8, 0)),
    Fit("unit_atanh", "atanh(z) / z in z^2",
        lambda x: mp.atanh(mp.sqrt(x)) / mp.sqrt(x), 0, 1 / 9, (0, 11)),
    Fit("half_turn_sin", "sin(pi x) / x in t = 1/4 - x^2", sine_by_gap, 0, 0.25, (5, 9)),
    Fit("half_turn_cos", "cos(pi x) / t in t = 1/4 - x^2",
        lambda t: mp.cospi(mp.sqrt(0.25 - t)) / t, 0, 0.25, (5, 9)),
    Fit("log_curve", "(log(1 + x) - x) / x^2",
        lambda x: (mp.log1p(x) - x) / x**2, -0.293, 0.4143, (9, 0)),
    Fit("atanh_from_cube", "(2 atanh(s) - 2s) / s^3 in s^2",
        lambda z: atanh_rest(z, 1), 0, 0.02944, (0, 7)),
    Fit("atanh_from_fifth", "(2 atanh(s) - 2s - 2s^3/3) / s^5 in s^2",
        lambda z: atanh_rest(z, 2), 0, 0.02944, (4, 8)),
    Fit("exp_curve", "(exp(x) - 1 - x) / x^2",
        lambda x: (mp.expm1(x) - x) / x**2, -0.347, 0.347, (5, 11)),
    Fit("sin_curve", "(sin(x) - x) / x^3 in x^2", odd_rest(mp.sin), 0, 0.625, (3, 6)),
    Fit("cos_curve", "(cos(x) - 1) / x^2 in x^2",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, 0, 0.625, (4, 7)),
    Fit("atan_curve", "(atan(x) - x) / x^3 in x^2", odd_rest(mp.atan), 0, 1, (9, 21)),
    Fit("erf_excess", "erf(x) / x - 1 in x^2",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, 0, 0.36, (5, 10)),
    Fit("scaled_erfc", "(x + 1/2) exp(x^2) erfc(x) in (x - 3) / (x + 3)",
        scaled_erfc, -1, 1, (12, 25)),
    Fit("erfinv_centre", "erfinv(x) / x in w - 3, for w = -log(1 - x^2)",
        lambda t: erfinv_ratio(t + 3), -3, 3.25, (10, 24)),
    Fit("erfinv_tail", "erfinv(x) / x in sqrt(w) - 4",
        lambda t: erfinv_ratio((t + 4) ** 2), -1.5, 2, (11, 29)),
    Fit("erfinv_far", "erfinv(x) / (x sqrt(w)) in w^(-1/4) - 5/16",
        lambda t: erfinv_ratio((t + 0.3125) ** -4) * (t + 0.3125) ** 2, -0.122, 0.096, (6, 16)),
    Fit("lgamma_near_two", "lgamma(2 + x) / x",
        lambda x: mp.loggamma(2 + x) / x, -0.5, 0.5, (9, 18)),
    Fit("stirling", "x stirling_tail(x) in 6 / (x + 2) - 1", stirling_ratio, -1, 1, (11, 27)),
]  # fmt: skip


def minimax(basis: Any, target: Any) -> Any:
    """Lawson's iteration: least squares, reweighted towards the largest residuals."""
    weights = np.ones(len(target))
    for _ in range(40):
        root = np.sqrt(weights)
        solution = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        weights *= np.abs(basis @ solution - target) + 1e-300
        weights = np.maximum(weights / weights.max(), 1e-6)
    return solution


def chebyshev_in_powers(fit: Fit, count: int) -> list[Any]:
    """The Chebyshev polynomials of the interval, as coefficients of powers of x."""
    low, high = mp.mpf(fit.low), mp.mpf(fit.high)
    line = np.array([(low + high) / (low - high), 2 / (high - low)], dtype=object)
    rows = [np.array([mp.mpf(1)], dtype=object), line]
    while len(rows) < count:
        rows.append(2 * np.convolve(line, rows[-1]) - np.append(rows[-2], [0, 0]))
    return rows[:count]


def solve(fit: Fit, terms: int, precision: int) -> tuple[list[float], float]:
    """Rounds one coefficient at a time and lets the higher ones make up for it."""
    angles = (np.arange(NODES) + 0.5) * np.pi / NODES
    nodes = (fit.low + fit.high + (fit.high - fit.low) * np.cos(angles)) / 2
    exact = [fit.function(mp.mpf(x)) for x in nodes]
    rows = chebyshev_in_powers(fit, terms)
    coefficients = [mp.mpf(0)] * terms

    def residuals() -> Any:
        pairs = zip(nodes, exact, strict=True)
        return np.array([float(1 - mp.polyval(coefficients[::-1], x) / y) for x, y in pairs])

    # The first fit is repeated because it is solved in double precision.
    for step, first in enumerate([0, *range(terms)]):
        scale = nodes**first / np.array(exact, dtype=float)
        basis = np.cos(np.outer(angles, np.arange(terms - first))) * scale[:, None]
        for amount, row in zip(minimax(basis, residuals()), rows, strict=False):
            for power, entry in enumerate(row):
                coefficients[first + power] += mp.mpf(amount) * entry
        if step > 0:
            with mp.workprec(precision):
                coefficients[first] = +coefficients[first]
    return [float(c) for c in coefficients], float(np.abs(residuals()).max())


def declaration(fit: Fit) -> str:
    lists, errors = [], []
    for terms, precision, name in zip(fit.terms, (24, 53), ("f32", "f64"), strict=True):
        values, error = solve(fit, terms, precision) if terms else ([], 0.0)
        texts = [f"{np.float32(v)!s}F" if name == "f32" else repr(v) for v in values]
        lists.append("{" + ", ".join(texts) + "}")
        if terms:
            errors.append(f"{error:.1e} in {name}")
    return (
        f"/// {fit.meaning}, on [{fit.low:.4g}, {fit.high:.4g}]. Error {', '.join(errors)}.\n"
        f"inline constexpr Polynomial {fit.name}{{{', '.join(lists)}}};\n"
    )


def main() -> None:
    print("// Made by scripts/fit_coefficients.py. Errors are relative, in exact arithmetic.")
    print('#pragma once\n\n#include "polynomial.hpp"\n\nnamespace randjit::fitted {\n')
    for fit in FITS:
        print(declaration(fit))
    print("}  // namespace randjit::fitted")


if __name__ == "__main__":
    main()
