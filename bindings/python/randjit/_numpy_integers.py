"""`Generator.integers`, whose bounds may lie anywhere in any integer dtype."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._numpy_laws import Stream, as_size, fill, output_shape


class _Kind:
    def __init__(self, dtype: np.dtype[Any]) -> None:
        if dtype.kind not in "biu":
            raise TypeError(f"dtype is {dtype}; it must be an integer type or bool")
        if not dtype.isnative:
            raise ValueError(f"dtype is {dtype}; it must have this machine's byte order")
        self.dtype = dtype
        self.stored = np.dtype(np.uint8) if dtype.kind == "b" else dtype
        self.least = int(np.iinfo(self.stored).min)
        self.most = 1 if dtype.kind == "b" else int(np.iinfo(dtype).max)
        bounds = [(name, -math.inf, math.inf, True) for name in ("low", "high")]
        sampler = _core.NumpySampler("integers", self.stored.name, self.stored, bounds, self._any)
        self.draw = sampler.draw

    def _any(self, stream: Stream, size: Any, low: int, high: int) -> Any:
        out = np.empty(() if size is None else as_size(size), self.stored)
        fill(stream, out, "integers", low=low, high=high)
        return out.item() if size is None else out

    def require_bounds(self, low: int, last: int, endpoint: bool) -> None:
        high = last if endpoint else last + 1
        if low < self.least or last > self.most:
            name, value = ("low", low) if low < self.least else ("high", high)
            raise ValueError(
                f"{name} is {value}, which is out of bounds for {self.dtype}; results must be "
                f"from {self.least} to {self.most}"
            )


_kind_of = functools.cache(_Kind)


def _no_room(low: int, high: int, endpoint: bool) -> ValueError:
    below, above = ("<", ">") if endpoint else ("<=", ">=")
    fault = f"high {below} 0" if low == 0 else f"low {above} high"
    return ValueError(f"{fault}: low is {low} and high is {high}; a number must lie between them")


def _as_bounds(value: Any) -> NDArray[Any]:
    """Exact, even for a list that NumPy would make floats of."""
    array = np.asarray(value)
    if array.dtype.kind in "iu":
        return array
    return np.asarray(np.frompyfunc(int, 1, 1)(np.asarray(value, object)), object)


def _with_arrays(stream: Stream, kind: _Kind, low: Any, high: Any, size: Any, closed: bool) -> Any:
    low, high = _as_bounds(low), _as_bounds(high)
    out = np.empty(output_shape(size, low.shape, high.shape), kind.stored)
    if out.size == 0:
        return out
    step = 0 if closed else 1
    top = int(high.max()) - step
    kind.require_bounds(int(low.min()), top, closed)
    if np.any(wrong := (low > high) if closed else (low >= high)):
        pair = (np.broadcast_to(x, np.shape(wrong))[wrong][0] for x in (low, high))
        raise _no_room(*pair, closed)  # type: ignore[call-arg]
    wide = np.dtype(np.uint64 if kind.stored == np.uint64 else np.int64)
    first = low.astype(wide)
    last = np.asarray(high - step, high.dtype).astype(wide)
    if top < np.iinfo(wide).max:
        return fill(stream, out, "integers", low=first, high=last + 1)
    # No array holds the end of such a range, so its offsets are drawn. The whole one's are bits.
    counts = np.add(np.subtract(last.view("u8"), first.view("u8")), 1)
    key, options = stream.generator().next_key(), {"engine": stream.engine()}
    offsets, words = out.view("u8"), np.empty(out.shape, "u8")
    _core.fill(offsets, "integers", key, {"low": 0, "high": np.maximum(counts, 1), **options})
    _core.fill(words, "bits", key, options)
    np.copyto(offsets, words, where=counts == 0)
    offsets += first.view("u8")
    return out


def integers(stream: Stream, low: Any, high: Any, size: Any, dtype: Any, endpoint: bool) -> Any:
    if high is None:
        low, high = 0, low
    kind = _kind_of(np.dtype(dtype))
    if size is not None and type(size) is not int:
        size = as_size(size)
    if size == 0 or (type(size) is tuple and 0 in size):
        return np.empty(size, kind.dtype)
    if type(low) is not int or type(high) is not int:
        if np.ndim(low) or np.ndim(high):
            return _with_arrays(stream, kind, low, high, size, endpoint).view(kind.dtype)
        low, high = int(low), int(high)
    last = high if endpoint else high - 1
    if not kind.least <= low <= last <= kind.most:
        kind.require_bounds(low, last, endpoint)
        raise _no_room(low, high, endpoint)
    drawn = kind.draw(stream, size, low, last + 1)
    if size is None:
        return dtype(drawn) if dtype is int or dtype is bool else kind.dtype.type(drawn)
    return drawn if kind.stored is kind.dtype else drawn.astype(kind.dtype)
