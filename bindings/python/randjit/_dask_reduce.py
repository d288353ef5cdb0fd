"""Reductions as Dask tasks. Each folds whole tiles, so the bits do not depend on the chunks."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import delayed
from numpy.typing import ArrayLike, NDArray

from . import _core, _reduce
from ._arrays import Shape, dtype_names, numpy_dtype
from ._keys import Generator, Key, key_for_call
from ._windows import host_array, is_array

_TILE = 4096
_USUAL_TASK = 1 << 26
_FAN_IN = 32


class _Call:
    """What a task needs to make the Reducer again. Dask leaves its insides alone."""

    def __init__(self, positional: tuple[Any, ...], keywords: dict[str, Any], quasi: bool) -> None:
        self.positional, self.keywords, self.quasi = positional, keywords, quasi

    def reducer(self, **changed: Any) -> _core.Reducer:
        op, spec, key, shape, axis, dtype = self.positional
        return _core.Reducer(op, spec, key, shape, axis, dtype, self.keywords | changed, self.quasi)


class _Work(NamedTuple):
    call: Any
    """Delayed, so that its arrays stand in the graph once."""
    lots: int
    stretches: list[tuple[int, int]]
    kept: tuple[int, ...]
    dtypes: list[str]


def _on_host(name: str, value: Any) -> Any:
    if isinstance(value, da.Array):
        raise ValueError(f"{name} is a Dask array; a reduction reads it whole, so compute it first")
    return host_array(name, value) if is_array(name, value) else value


def _plan(
    positional: tuple[Any, ...], arguments: dict[str, Any], chunks: Any, quasi: bool
) -> _Work:
    op, spec, key, *rest = positional
    windows = ("global_shape", "start")
    keywords = {"threads": 1} | {
        name: value if name in windows else _on_host(name, value)
        for name, value in arguments.items()
    }
    words = key if isinstance(key, tuple) else _on_host("key", key)
    call = _Call((op, spec, words, *rest), keywords, quasi)
    # The device is the workers' to open.
    reducer = call.reducer(device=None)
    lots, shape, kept, extent, dtypes = reducer.outline()
    reducer.fold(0, 0, 0)
    size = _USUAL_TASK
    if not (isinstance(chunks, str) and chunks == "auto"):
        cuts = da.core.normalize_chunks(_reduce.whole(chunks), shape, dtype=np.float64)
        size = math.prod(map(max, cuts))
    step = max(round(size / max(math.prod(kept), 1) / _TILE), 1) * _TILE
    stretches = [(at, min(at + step, extent)) for at in range(0, max(extent, 1), step)]
    return _Work(delayed(call, traverse=False), lots, stretches, kept, dtypes)


def _fold(call: _Call, lot: int, begin: int, end: int) -> Any:
    return call.reducer().fold(lot, begin, end)


def _join(call: _Call, *forests: Any) -> Any:
    return call.reducer(device=None).join(list(itertools.chain(*forests)))


def _finish(call: _Call, *forests: Any) -> list[Any]:
    return _reduce.finish(call.reducer(device=None), list(forests))


def _count(call: _Call, edges: NDArray[np.float64], begin: int, end: int) -> Any:
    return _reduce.counts_of(call.reducer(), edges, begin, end)


def _add(*counts: Any) -> Any:
    return np.sum(counts, axis=0)


def _tree(parts: list[Any], join: Callable[..., Any]) -> Any:
    while len(parts) > 1:
        parts = [join(*parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)]
    return parts[0]


def _results(work: _Work) -> Any:
    def forest(lot: int) -> Any:
        parts = [delayed(_fold)(work.call, lot, *stretch) for stretch in work.stretches]
        return _tree(parts, lambda *some: delayed(_join)(work.call, *some))

    return delayed(_finish)(work.call, *map(forest, range(work.lots)))


def reduce(
    op: str,
    spec: str,
    key: Key | Generator | NDArray[Any],
    shape: Shape | None,
    axis: int | None = None,
    dtype: Any = None,
    chunks: Any = "auto",
    **arguments: Any,
) -> Any:
    """A lazy array with the bits of `randjit.reduce`. A task takes about one chunk's samples."""
    with key_for_call(key) as words:
        positional = op, spec, words, _reduce.whole(shape), axis, dtype_names(dtype)
        work = _plan(positional, arguments, chunks, False)
    results = _results(work)
    arrays = [
        da.from_delayed(delayed(np.asarray)(results[n]), work.kept, numpy_dtype(name))
        for n, name in enumerate(work.dtypes)
    ]
    return _reduce.one_or_tuple(arrays)


def estimate(
    spec: str,
    key: Key | Generator,
    n: int | float,
    quasi: bool = False,
    chunks: Any = "auto",
    **arguments: Any,
) -> Any:
    """A Delayed that computes to what `randjit.estimate` gives, bit for bit."""
    with key_for_call(key) as words:
        positional = None, spec, words, _reduce.whole(n), None, None
        work = _plan(positional, arguments, chunks, bool(quasi))
    return delayed(_reduce.one_or_tuple)(_results(work))


def count(
    spec: str,
    key: Key | Generator | NDArray[Any],
    n: Shape | float,
    edges: ArrayLike,
    dtype: Any = None,
    chunks: Any = "auto",
    **arguments: Any,
) -> Any:
    """A lazy array equal to `randjit.count`."""
    bounds = _reduce.as_edges(edges)
    with key_for_call(key) as words:
        positional = "sum", spec, words, _reduce.whole(n), None, dtype_names(dtype)
        work = _plan(positional, arguments, chunks, False)
    shared = delayed(bounds)
    parts = [delayed(_count)(work.call, shared, *stretch) for stretch in work.stretches]
    rows = da.from_delayed(
        _tree(parts, delayed(_add)), (len(work.dtypes), bounds.size - 1), np.int64
    )
    return _reduce.one_or_tuple([rows[row] for row in range(len(work.dtypes))])
