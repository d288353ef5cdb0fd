"""NumPy's conventions for choosing and shuffling."""

from __future__ import annotations

import copy
import math
import operator
from typing import Any

import numpy as np

from ._arrays import checked_axis
from ._choice import as_items, choose_indices, length_of, pick
from ._fill import sample
from ._keys import Key, key_for_call
from ._numpy_laws import Stream, as_size, fill

# Up to this length, rows are shuffled sooner by sorting random bits than by `permutation`.
_LONGEST_SORTED = 1024
_BLOCK = 1 << 16


def _orders(stream: Stream, *shape: int) -> Any:
    return fill(stream, np.empty(shape, np.int64), "permutation")


def _as_chances(p: Any) -> Any:
    given = np.asarray(p)
    chances = np.asarray(given, np.float64)
    rounding = np.finfo(given.dtype if given.dtype.kind == "f" else np.float64).eps
    total = chances.sum()
    if not abs(total - 1) <= math.sqrt(max(rounding, 2**-52)):
        raise ValueError(f"p adds up to {total}; probabilities must sum to 1")
    return chances


def choice(stream: Stream, a: Any, size: Any, replace: bool, p: Any, axis: int) -> Any:
    items = as_items(a)
    if not isinstance(items, range):
        items = np.asarray(items)
    shape = () if size is None else as_size(size)
    chances = None if p is None else _as_chances(p)
    with key_for_call(stream.generator()) as words:
        key, length = Key(words), length_of(items, axis)
        indices = choose_indices(key, length, shape, chances, replace, engine=stream.engine())
        chosen = pick(items, indices, axis)
    if size is not None:
        return chosen
    return chosen[()] if items is a or np.iterable(a) else chosen.item()


def _require_writable(name: str, array: Any) -> None:
    if not array.flags.writeable:
        raise ValueError(f"{name} is read-only; it must be writable")


def _shuffle_by_blocks(stream: Stream, x: Any) -> None:
    """The order of a block stays in the cache. An interrupted shuffle puts the items back."""
    before = x.copy()
    with key_for_call(stream.generator()) as words:
        options = {"engine": stream.engine(), "global_shape": len(x)}
        try:
            for start in range(0, len(x), _BLOCK):
                part = x[start : start + _BLOCK]
                order = sample("permutation", Key(words), len(part), start=start, **options)
                before.take(order, 0, part, "clip")
        except BaseException:
            x[...] = before
            raise


def shuffle(stream: Stream, x: Any, axis: int) -> None:
    length = len(x)
    if isinstance(x, np.ndarray):
        _require_writable("x", x)
        if type(x) is np.ndarray and length > _BLOCK and checked_axis(axis, x.ndim) == 0:
            return _shuffle_by_blocks(stream, x)
        x[...] = pick(x, _orders(stream, length_of(x, axis)), axis)
        return
    if axis != 0:
        raise NotImplementedError(f"axis is {axis}; for anything but an array it must be 0")
    order = _orders(stream, length).tolist()
    if type(x) is list:
        x[:] = [x[n] for n in order]
        return
    items = [x[n] for n in order]
    # The items of a tensor are views of it.
    for n, item in enumerate(copy.deepcopy(items) if hasattr(x, "stride") else items):
        x[n] = item


def permutation(stream: Stream, x: Any, axis: int) -> Any:
    if isinstance(x, int | np.integer):
        return _orders(stream, max(operator.index(x), 0))
    items = np.asarray(x)
    return pick(items, _orders(stream, length_of(items, axis)), axis)


def _places_in_rows(stream: Stream, shape: tuple[int, ...]) -> Any:
    """Flat indices, each row's in an order of its own."""
    length = shape[-1]
    if length > _LONGEST_SORTED:
        places = _orders(stream, *shape)
    else:
        places = fill(stream, np.empty(shape, np.int64), "bits")
        places &= -_LONGEST_SORTED
        places |= np.arange(length)
        places.sort()
        places &= _LONGEST_SORTED - 1
    places += np.arange(0, places.size, max(length, 1)).reshape(*shape[:-1], min(length, 1))
    return places


def permuted(stream: Stream, x: Any, axis: int | None, out: Any) -> Any:
    items = np.asarray(x)
    if out is not None:
        if not isinstance(out, np.ndarray):
            raise TypeError(f"out is a {type(out).__name__}; it must be a NumPy array")
        _require_writable("out", out)
        if out.shape != items.shape:
            raise ValueError(
                f"out has shape {out.shape}; it must have the same shape as x, {items.shape}"
            )
        if not np.can_cast(items.dtype, out.dtype):
            raise TypeError(f"Cannot cast x, which is {items.dtype}, to out, which is {out.dtype}")
    if axis is None:
        moved = pick(items.ravel(), _orders(stream, items.size)).reshape(items.shape)
    else:
        axis = checked_axis(axis, items.ndim)
        rows = np.moveaxis(items, axis, -1)
        moved = np.moveaxis(pick(rows.ravel(), _places_in_rows(stream, rows.shape)), -1, axis)
    if out is None:
        return moved
    out[...] = moved
    return out
