"""NumPy's conventions for the distributions whose draws are vectors."""

from __future__ import annotations

import math
import operator
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._numpy_laws import (
    CHANCE,
    COUNT,
    Stream,
    as_numbers,
    extremes,
    fill,
    output_shape,
    require_within,
)


def require_one_of(name: str, value: Any, *allowed: str) -> None:
    if value not in allowed:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(allowed)}")


def _require_vector(name: str, array: NDArray[Any]) -> None:
    if array.ndim != 1:
        raise ValueError(f"{name} has shape {array.shape}; it must have one axis")


def dirichlet(stream: Stream, alpha: Any, size: Any) -> Any:
    shapes = as_numbers("alpha", alpha)
    _require_vector("alpha", shapes)
    shape = *output_shape(size), len(shapes)
    return (
        fill(stream, np.empty(shape), "dirichlet", alpha=shapes)
        if shapes.any()
        else np.zeros(shape)
    )


def _with_the_rest_last(chances: NDArray[Any], rest: Any, slack: float) -> NDArray[Any]:
    """The last class takes what the others leave."""
    last = chances[..., -1] + np.where(abs(rest) > slack, rest, 0)
    if last.min() < -slack:
        raise ValueError(
            f"sum(pvals[:-1]) is {1 - last.min()} once the pvals array is cast to 64-bit floating "
            "point; it must be at most 1"
        )
    return np.concatenate([chances[..., :-1], np.maximum(last, 0)[..., None]], -1)


def multinomial(stream: Stream, n: Any, pvals: Any, size: Any) -> Any:
    trials, chances = as_numbers("n", n, is_whole=True), as_numbers("pvals", pvals)
    if chances.ndim == 0 or chances.shape[-1] == 0:
        raise ValueError(f"pvals has shape {chances.shape}; it must have a last axis of 1 or more")
    require_within("n", trials, COUNT)
    require_within("pvals", chances, CHANCE)
    # Added up in order, so that every processor rounds alike.
    rest = 1 - np.add.accumulate(chances, -1)[..., -1]
    slack = 1e-12 + chances.shape[-1] * 2**-53
    least, most = extremes(np.asarray(rest)) if rest.size else (0, 0)
    if least < -slack or most > slack:
        chances = _with_the_rest_last(chances, rest, slack)
    shape = *output_shape(size, trials.shape, chances.shape[:-1]), chances.shape[-1]
    each = trials[..., None] if trials.ndim else trials
    return fill(stream, np.empty(shape, np.int64), "multinomial", n=each, weights=chances)


def multivariate_hypergeometric(
    stream: Stream, colors: Any, nsample: Any, size: Any, method: str
) -> Any:
    require_one_of("method", method, "marginals", "count")
    counts = np.asarray(colors)
    _require_vector("colors", counts)
    if counts.size and counts.dtype.kind not in "iu":
        raise ValueError(f"colors has dtype {counts.dtype}; it must hold integers")
    require_within("colors", counts, COUNT)
    total, most = sum(counts.tolist()), 10**9 - 1 if method == "marginals" else 2**60 - 1
    if total > most:
        raise ValueError(f"colors adds up to {total}; for {method} it must be at most {most}")
    if not (hasattr(nsample, "__index__") and 0 <= operator.index(nsample) <= total):
        raise ValueError(f"nsample is {nsample!r}; it must be an integer from 0 to {total}")
    out = np.empty((*output_shape(size), len(counts)), np.int64)
    return fill(stream, out, "multivariate_hypergeometric", colors=counts, draws=int(nsample))


def _sound_covariance(cov: NDArray[Any], check_valid: str, tol: float, method: str) -> Any:
    """`cov` itself, or else what NumPy samples in its place."""
    if not np.isfinite(cov).all():
        raise np.linalg.LinAlgError("cov holds a NaN or an infinity; it must be finite")
    lower = np.tril(cov) + np.tril(cov, -1).T
    is_valid = method != "svd" or np.allclose(cov, lower, tol, tol)
    try:
        np.linalg.cholesky(lower)
    except np.linalg.LinAlgError:
        if method == "cholesky":
            raise
        values, vectors = np.linalg.eigh(lower)
        is_valid &= values[0] >= -tol * (1 + lower.diagonal().max())
        # The kernel takes a smaller fault as rounding, and then no bit depends on LAPACK.
        if values[0] < -1e-6 * lower.diagonal().max():
            lower = (vectors * abs(values)) @ vectors.T
    if not is_valid and check_valid != "ignore":
        message = "covariance is not symmetric positive-semidefinite."
        if check_valid == "raise":
            raise ValueError(message)
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    return lower


def multivariate_normal(
    stream: Stream, mean: Any, cov: Any, size: Any, check_valid: str, tol: float, method: str
) -> Any:
    require_one_of("method", method, "svd", "eigh", "cholesky")
    require_one_of("check_valid", check_valid, "warn", "raise", "ignore")
    if np.iscomplexobj(mean) or np.iscomplexobj(cov):
        raise TypeError("mean and cov must not be complex")
    centre, matrix = as_numbers("mean", mean), as_numbers("cov", cov)
    _require_vector("mean", centre)
    if matrix.shape != centre.shape * 2:
        raise ValueError(f"cov has shape {matrix.shape}; it must be {centre.shape * 2}")
    out = np.empty((*output_shape(size), len(centre)))
    matrix = _sound_covariance(matrix, check_valid, tol, method)
    if math.isfinite(centre.sum()):
        return fill(stream, out, "multivariate_normal", mean=centre, cov=matrix)
    return fill(stream, out, "multivariate_normal", mean=0, cov=matrix) + centre
