"""Statistics of samples that are never stored."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Shape, dtype_names, numpy_dtype
from ._keys import Generator, Key, key_for_call


class Estimate(NamedTuple):
    """A mean, and its standard error."""

    mean: Any
    sem: Any


Estimate.__module__ = "randjit"


def whole(count: Any) -> Any:
    """Counts are often written like 1e9."""
    return int(count) if isinstance(count, float) and count.is_integer() else count


def as_edges(edges: ArrayLike) -> NDArray[np.float64]:
    array = np.array(edges, np.float64)
    if array.ndim != 1:
        raise ValueError(
            f"edges has shape {array.shape}; it must be a list of the bins' edges, such as "
            "numpy.linspace(low, high, bins + 1)"
        )
    return array


def one_or_tuple(results: list[Any]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def finish(reducer: _core.Reducer, forests: list[Any]) -> list[Any]:
    """Each result, from the subtrees of each lot."""
    _, _, kept, _, dtypes = reducer.outline()
    results: list[Any] = []
    for n, (held, words, upper) in enumerate(reducer.finish(forests)):
        values = np.frombuffer(words, numpy_dtype(held))
        if not dtypes:
            means, errors = (values[k::2].reshape(kept).copy() for k in range(2))
            results.append(
                Estimate(means, errors) if kept else Estimate(float(means), float(errors))
            )
        elif upper:
            high, low = np.frombuffer(upper, np.int64), values.view(np.uint64)
            results.append(((high.astype(object) << 64) + low.astype(object)).reshape(kept)[()])
        else:
            results.append(values.astype(numpy_dtype(dtypes[n])).reshape(kept)[()])
    return results


def counts_of(reducer: _core.Reducer, edges: NDArray[np.float64], begin: int, end: int) -> Any:
    """A row for each result."""
    counts = np.frombuffer(reducer.count(edges.tobytes(), begin, end), np.int64)
    return counts.reshape(-1, edges.size - 1).copy()


def _run(reducer: _core.Reducer) -> Any:
    lots, _, _, extent, _ = reducer.outline()
    return one_or_tuple(finish(reducer, [reducer.fold(lot, 0, extent) for lot in range(lots)]))


def reduce(
    op: str,
    spec: str,
    key: Key | Generator | NDArray[Any],
    shape: Shape | None,
    axis: int | None = None,
    dtype: Any = None,
    **arguments: Any,
) -> Any:
    """What NumPy's `op` gives on `sample(spec, key, shape, dtype, **arguments)`, with none stored.

    `op` is "sum", "mean", "var", "min", "max", "argmin" or "argmax". Sums are kept in f64, or
    exactly for integers: one that needs over 64 bits is a Python int. The bits are the same on
    every device and for any number of threads. Several results give a tuple.
    """
    if op is None:
        raise ValueError("op is None; it must be a name such as 'mean'")
    with key_for_call(key) as words:
        names = dtype_names(dtype)
        return _run(_core.Reducer(op, spec, words, whole(shape), axis, names, arguments, False))


def estimate(
    spec: str, key: Key | Generator, n: int | float, quasi: bool = False, **arguments: Any
) -> Any:
    """The `mean` of an expression over `n` positions, drawn in f64, and its standard error `sem`.

    With `quasi`, draws invert the coordinates of Sobol points, and the error comes from 16
    independent scramblings. Then a power of two is the best `n`.

    Arrays broadcast against a last axis of positions, so `strike=strikes[:, None]` gives an
    estimate for each strike. Several results give a tuple of estimates.
    """
    with key_for_call(key) as words:
        return _run(_core.Reducer(None, spec, words, whole(n), None, None, arguments, bool(quasi)))


def count(
    spec: str,
    key: Key | Generator | NDArray[Any],
    n: Shape | float,
    edges: ArrayLike,
    dtype: Any = None,
    **arguments: Any,
) -> Any:
    """What `numpy.histogram(sample(spec, key, n, dtype), edges)` counts, with no samples stored."""
    bounds = as_edges(edges)
    with key_for_call(key) as words:
        names = dtype_names(dtype)
        reducer = _core.Reducer("sum", spec, words, whole(n), None, names, arguments, False)
        return one_or_tuple(list(counts_of(reducer, bounds, 0, reducer.outline()[3])))
