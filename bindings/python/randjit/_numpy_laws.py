"""NumPy's rules for the parameters, sizes and outputs of its elementwise distributions."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import numpy_dtype

Stream = _core.NumpyStream
_LARGEST = sys.float_info.max
# Python looks through so many numbers before NumPy has started.
_MOST_LISTED = 32


class Range(NamedTuple):
    """What NumPy allows of a parameter. `usual` stands in for an infinity or a NaN."""

    allowed: str
    least: float
    most: float
    usual: float = 1.0
    takes_nan: bool = True
    is_whole: bool = False


ANY = Range("a number", -math.inf, math.inf, usual=0.0)
NOT_NEGATIVE = Range("at least 0", 0, math.inf)
POSITIVE = Range("above 0", math.ulp(0), math.inf)
CHANCE = Range("in [0, 1]", 0, 1, takes_nan=False)
SOME_CHANCE = Range("in (0, 1]", math.ulp(0), 1, takes_nan=False)
COUNT = Range("at least 0", 0, math.inf, is_whole=True)


def as_size(size: Any) -> tuple[int, ...]:
    extents = tuple(map(operator.index, size if np.iterable(size) else (size,)))
    if any(extent < 0 for extent in extents):
        raise ValueError(f"size is {size}; negative dimensions are not allowed")
    return extents


def output_shape(size: Any, *shapes: tuple[int, ...]) -> tuple[int, ...]:
    distinct = {*shapes} - {()}
    given = np.broadcast_shapes(*distinct) if len(distinct) > 1 else next(iter(distinct), ())
    if size is None:
        return given
    shape = as_size(size)
    if given not in ((), shape) and np.broadcast_shapes(shape, given) != shape:
        raise ValueError(
            f"Output size {shape} is not one that the parameters broadcast to; they have {given}"
        )
    return shape


def as_numbers(name: str, value: Any, is_whole: bool = False) -> NDArray[Any]:
    """f64 or i64. As in NumPy, a lone count may have a fraction, which is dropped."""
    array = np.asarray(value)
    if array.ndim == 0:
        return np.asarray(int(value), np.int64) if is_whole else np.asarray(float(value))
    if array.dtype.kind == "c" or (is_whole and array.dtype.kind == "f" and value is array):
        wanted = "integers" if is_whole else "real numbers"
        raise TypeError(f"{name} has dtype {array.dtype}; it must hold {wanted}")
    return array.astype(np.int64 if is_whole else np.float64, copy=False)


def extremes(values: NDArray[Any]) -> tuple[Any, Any]:
    """Both are NaN if any value is."""
    if values.size > _MOST_LISTED:
        return values.min(), values.max()
    listed = values.ravel().tolist()
    return (math.nan, math.nan) if any(map(math.isnan, listed)) else (min(listed), max(listed))


def require_within(name: str, values: NDArray[Any], rule: Range) -> bool:
    """Returns whether all are finite."""
    if values.size == 0:
        return True
    least, most = extremes(values)
    is_signed = rule is NOT_NEGATIVE and not least > 0
    if not (rule.least <= least and most <= rule.most) or is_signed:
        wrong = (values < rule.least) | (values > rule.most)
        if is_signed:
            wrong |= (values == 0) & np.signbit(values)
        if not rule.takes_nan:
            wrong |= np.isnan(values)
        if wrong.any():
            place = str(np.argwhere(wrong)[0].tolist()) if values.ndim else ""
            raise ValueError(f"{name}{place} is {values[wrong][0]}; it must be {rule.allowed}")
    return math.isfinite(least) and math.isfinite(most)


def fill(stream: Stream, out: NDArray[Any], spec: str, **params: Any) -> NDArray[Any]:
    if out.size:
        numbers = {name: x.item() for name, x in params.items() if getattr(x, "ndim", 1) == 0}
        keywords = {**params, **numbers, "engine": stream.engine()}
        _core.fill(out, spec, stream.generator(), keywords)
    return out


def _require_output(out: Any, dtype: np.dtype[Any], size: Any, broadcasts: bool) -> None:
    if not isinstance(out, np.ndarray) or out.dtype != dtype:
        found = getattr(out, "dtype", type(out).__name__)
        raise TypeError(f"Supplied output array has type {found}; it must be an array of {dtype}")
    flags = out.flags
    if not (flags.behaved and (flags.c_contiguous or (flags.f_contiguous and not broadcasts))):
        raise ValueError("Supplied output array must be contiguous, aligned and writable")
    if size is not None and as_size(size) != out.shape:
        raise ValueError(f"size is {size}; it must be the shape of out, {out.shape}")


class Law:
    """One of NumPy's distributions. `draw(stream, size, *parameters)` samples it.

    Args:
        spec: The library's distribution or expression.
        check: Rejects what NumPy does of several parameters together.
        limit: Gives the results where a parameter is infinite, from a draw with the usual values.
        **params: For each of NumPy's names, the library's and what is allowed.
    """

    def __init__(
        self,
        spec: str,
        dtype: str = "f64",
        *,
        check: Callable[..., None] | None = None,
        limit: Callable[..., Any] | None = None,
        **params: tuple[str, Range],
    ) -> None:
        self._spec, self._dtype, self._params = spec, numpy_dtype(dtype), params
        self._check, self._limit = check, limit
        # No difference of two of these overflows.
        ordinary = [
            (name, max(rule.least, -_LARGEST / 2), min(rule.most, _LARGEST / 2), rule.is_whole)
            for name, rule in params.values()
        ]
        self.draw = _core.NumpySampler(spec, dtype, self._dtype, ordinary, self.carefully).draw

    def carefully(self, stream: Stream, size: Any, *given: Any, out: Any = None) -> Any:
        """Takes whatever NumPy does."""
        rules = [rule for _, rule in self._params.values()]
        named = list(zip(self._params, given, rules, strict=True))
        arrays = [as_numbers(name, value, rule.is_whole) for name, value, rule in named]
        if self._check:
            self._check(*arrays)
        finite = all([*map(require_within, self._params, arrays, rules)])
        shapes = [array.shape for array in arrays]
        is_scalar = size is None and out is None and not any(shapes)
        if out is None:
            out = np.empty(output_shape(size, *shapes), self._dtype)
        else:
            _require_output(out, self._dtype, size, any(shapes))
            output_shape(out.shape, *shapes)
        if finite:
            self._fill(stream, out, arrays)
        else:
            self._fill_with_gaps(stream, out, arrays)
        return out.item() if is_scalar else out

    def _fill(self, stream: Stream, out: NDArray[Any], arrays: list[NDArray[Any]]) -> None:
        names = (name for name, _ in self._params.values())
        fill(stream, out, self._spec, **dict(zip(names, arrays, strict=True)))

    def _fill_with_gaps(self, stream: Stream, out: Any, arrays: list[NDArray[Any]]) -> None:
        """A missing parameter gives a missing result, and leaves the others as they would be."""
        arrays = [np.broadcast_to(array, out.shape) for array in arrays]
        is_missing = np.any([np.isnan(array) for array in arrays], axis=0)
        is_odd = np.any([~np.isfinite(array) for array in arrays], axis=0)
        replaced = is_odd if self._limit else is_missing
        rules = (rule for _, rule in self._params.values())
        kept = [array[replaced] for array in arrays]
        usual = [np.where(replaced, r.usual, x) for r, x in zip(rules, arrays, strict=True)]
        self._fill(stream, out, usual)
        if self._limit:
            with np.errstate(all="ignore"):
                out[replaced] = self._limit(out[replaced], *kept)
        out[is_missing] = math.nan


def _moved(standard: Any, loc: Any, scale: Any) -> Any:
    return loc + scale * standard


def _located(spec: str, loc: str = "loc", scale: str = "scale") -> Law:
    return Law(spec, limit=_moved, loc=(loc, ANY), scale=(scale, NOT_NEGATIVE))


def _product(standard: Any, *factors: Any) -> Any:
    return standard * math.prod(factors)


def _require_finite_range(low: Any, high: Any) -> None:
    with np.errstate(all="ignore"):
        span = high - low
    if not np.isfinite(span).all():
        found = span[~np.isfinite(span)][0]
        raise OverflowError(f"high - low is {found}; it must be finite")


def _require_width(left: Any, mode: Any, right: Any) -> None:
    if np.any(left == right):
        raise ValueError("left equals right; it must be below it")


def in_both_floats(spec: str, **settings: Any) -> dict[Any, Law]:
    return {numpy_dtype(dtype): Law(spec, dtype, **settings) for dtype in ("f64", "f32")}


_URN = Range("at least 0 and below 10^9", 0, 10**9 - 1, is_whole=True)
_RATE = Range("in [0, 9.2e18]", 0, 9.2e18, takes_nan=False)
_BELOW_ONE = Range("in [0, 1)", 0, 1 - 2**-53, takes_nan=False)
_ABOVE_ONE = Range("above 1", 1 + 2**-52, math.inf, takes_nan=False)
_SCALE = "scale", NOT_NEGATIVE

RANDOM = in_both_floats("uniform")
STANDARD_NORMAL = in_both_floats("normal")
STANDARD_EXPONENTIAL = in_both_floats("exponential")
STANDARD_GAMMA = in_both_floats("gamma", limit=_product, shape=("alpha", NOT_NEGATIVE))
STANDARD_CAUCHY = Law("cauchy")
NORMAL = _located("normal", "mean", "std")
LAPLACE, GUMBEL, LOGISTIC = _located("laplace"), _located("gumbel"), _located("logistic")
LOGNORMAL = Law(
    "lognormal",
    limit=lambda standard, mean, sigma: np.exp(mean + sigma * np.log(standard)),
    mean=("mean", ANY),
    sigma=("std", NOT_NEGATIVE),
)
UNIFORM = Law("uniform", check=_require_finite_range, low=("low", ANY), high=("high", ANY))
TRIANGULAR = Law(
    "triangular", check=_require_width, left=("low", ANY), mode=("mode", ANY), right=("high", ANY)
)
EXPONENTIAL = Law("exponential", limit=_product, scale=_SCALE)
RAYLEIGH = Law("rayleigh", limit=_product, scale=_SCALE)
GAMMA = Law("gamma", limit=_product, shape=("alpha", NOT_NEGATIVE), scale=_SCALE)
BETA = Law("beta", a=("alpha", POSITIVE), b=("beta", POSITIVE))
CHISQUARE = Law("chi_square", limit=_product, df=("df", POSITIVE))
F = Law("fisher_f", dfnum=("df1", POSITIVE), dfden=("df2", POSITIVE))
_NONC = "nonc", NOT_NEGATIVE
NONCENTRAL_CHISQUARE = Law("noncentral_chi_square", df=("df", POSITIVE), nonc=_NONC)
NONCENTRAL_F = Law("noncentral_f", dfnum=("df1", POSITIVE), dfden=("df2", POSITIVE), nonc=_NONC)
STANDARD_T = Law("student_t", df=("df", POSITIVE))
VONMISES = Law("von_mises", mu=("mean", ANY), kappa=("kappa", NOT_NEGATIVE))
WALD = Law("inverse_gaussian", mean=("mean", POSITIVE), scale=("lam", POSITIVE))
# NumPy's Pareto starts at 0, and its Weibull of shape 0 is 0.
PARETO = Law("expm1(exponential() / a)", a=("a", POSITIVE))
WEIBULL = Law("where(a > 0, weibull(where(a > 0, a, 1)), 0)", a=("a", NOT_NEGATIVE))
POWER = Law("power", a=("alpha", POSITIVE))

BINOMIAL = Law("binomial", "i64", n=("n", COUNT), p=("p", CHANCE))
NEGATIVE_BINOMIAL = Law(
    "negative_binomial", "i64", n=("n", POSITIVE._replace(takes_nan=False)), p=("p", SOME_CHANCE)
)
POISSON = Law("poisson", "i64", lam=("rate", _RATE))
GEOMETRIC = Law("geometric", "i64", p=("p", SOME_CHANCE))
HYPERGEOMETRIC = Law(
    "hypergeometric", "i64", ngood=("good", _URN), nbad=("bad", _URN), nsample=("draws", COUNT)
)
LOGSERIES = Law("logseries", "i64", p=("p", _BELOW_ONE))
ZIPF = Law("zipf", "i64", a=("alpha", _ABOVE_ONE))
