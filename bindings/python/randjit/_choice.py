"""Choosing and shuffling the items of an array."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Shape, as_shape, checked_axis
from ._fill import sample
from ._keys import Generator, Key, key_for_call

_LONGEST_PERMUTATION = 1 << 60
Indices = NDArray[np.int64]


def permutation_of(key: Key, length: int, first: int | None = None, **options: Any) -> Indices:
    """The `first` places of a shuffle, which cost no more than themselves."""
    count = length if first is None else first
    if count == 0:
        return np.empty(0, np.int64)
    places: Indices = sample("permutation", key, count, global_shape=length, **options)
    return places


def _distinct_of_vast(key: Key, length: int, count: int, **options: Any) -> Indices:
    """Past the longest permutation, a repeat is so rare that all can be drawn again."""
    while True:
        drawn: Indices = sample("integers", key, count, low=0, high=length, **options)
        if len(np.unique(drawn)) == count:
            return drawn
        key = key.fold_in("again")


def _first_to_finish(key: Key, weights: NDArray[Any], count: int, **options: Any) -> Indices:
    """Efraimidis and Spirakis (2006): each item waits an exponential time at its weight's rate."""
    least, largest = weights.min(), weights.max()
    if not (least >= 0 and 0 < largest < math.inf):
        found = least if not least >= 0 else largest
        raise ValueError(f"p holds {found}; it must be finite, not negative, and not all zeros")
    # In these units no time overflows unless its weight is lost beside the largest.
    spec = "exponential() / (abs(p) / largest * 2.0**900)"
    times = sample(spec, key, None, "f64", p=weights, largest=largest, **options)
    # Nearly always, enough have finished by this time. Which those are changes no result.
    with np.errstate(over="ignore"):
        soon = (1.25 * count + 32) / (weights.sum() / largest) * 2.0**-900
    items = np.flatnonzero(times < soon)
    if len(items) < count:
        last = np.partition(times, count - 1)[count - 1]
        if last == math.inf:
            have = np.count_nonzero(times < last)
            raise ValueError(
                f"p gives {have} items a chance; without replacement it must give all {count} "
                "that are asked for"
            )
        items = np.flatnonzero(times <= last)
    times = times[items]
    order = np.argsort(times)
    # How a quick sort orders equals depends on the processor.
    if not np.diff(times[order]).all():
        order = np.argsort(times, kind="stable")
    return items[order[:count]]


def choose_indices(
    key: Key, length: int, shape: tuple[int, ...], p: Any, replace: bool, **options: Any
) -> Indices:
    count = math.prod(shape)
    weights = None if p is None else np.asanyarray(p, np.float64)
    if weights is not None and weights.shape != (length,):
        raise ValueError(f"p has shape {weights.shape}; it must be ({length},), as a has items")
    if count == 0:
        return np.empty(shape, np.int64)
    if not 0 < length <= 1 << 63:
        raise ValueError(f"a has {length} items; it must have from 1 to 2^63")
    if count > length and not replace:
        raise ValueError(
            f"{count} items are asked for; without replacement it must be at most {length}, "
            "which a has"
        )
    if weights is not None and replace:
        found = sample("categorical", key, count, weights=weights, **options)
    elif weights is not None:
        found = _first_to_finish(key, weights, count, **options)
    elif replace:
        found = sample("integers", key, count, low=0, high=length, **options)
    elif length > _LONGEST_PERMUTATION:
        found = _distinct_of_vast(key, length, count, **options)
    else:
        found = permutation_of(key, length, count, **options)
    indices: Indices = found.reshape(shape)
    return indices


def as_items(a: Any) -> range | NDArray[Any]:
    """A count or a range of 64-bit integers stays a range, however long."""
    if isinstance(a, range) and max(abs(a.start), abs(a.stop), abs(a.step)) < 1 << 63:
        return a
    items: NDArray[Any] = np.asanyarray(a)
    if items.ndim:
        return items
    try:
        count = operator.index(items.item())
    except TypeError:
        count = -1
    if count < 0:
        raise ValueError(f"a is {a!r}; it must be a sequence, or a count that is not negative")
    return range(count)


def length_of(items: range | NDArray[Any], axis: int) -> int:
    if isinstance(items, range):
        return max(0, -((items.start - items.stop) // items.step))
    return int(items.shape[checked_axis(axis, items.ndim)])


def pick(items: range | NDArray[Any], indices: Indices, axis: int = 0) -> NDArray[Any]:
    """An array, even where `indices` has no axes."""
    if isinstance(items, range):
        if (items.start, items.step) != (0, 1):
            indices *= items.step
            indices += items.start
        return indices
    axis = checked_axis(axis, items.ndim)
    taken = items.take(indices.ravel(), axis, mode="clip")
    return taken.reshape(items.shape[:axis] + indices.shape + items.shape[axis + 1 :])


def _one_key(words: Any) -> Key:
    return Key(words) if isinstance(words, tuple) else Key.from_words(words)


def choice(
    key: Key | Generator,
    a: int | range | ArrayLike,
    shape: Shape | None = None,
    p: ArrayLike | None = None,
    replace: bool = True,
    *,
    engine: str | None = None,
) -> Any:
    """Items from along the first axis of `a`, or from `range(a)`. With no shape, a single one.

    Args:
        p: A weight for each item. They need not add up to 1.
        replace: Whether an item may come again. If not, they come in the order of their drawing,
            and a shorter choice with the same key is the start of a longer one.
    """
    items = as_items(a)
    extents = () if shape is None else as_shape(shape)
    with key_for_call(key) as words:
        length = length_of(items, 0)
        indices = choose_indices(_one_key(words), length, extents, p, replace, engine=engine)
        chosen = pick(items, indices)
    return chosen[()] if shape is None else chosen


def shuffled(
    key: Key | Generator, x: ArrayLike, axis: int = 0, *, engine: str | None = None
) -> NDArray[Any]:
    """A copy of `x` with its slices along `axis` in random order.

    One key puts all arrays of one length in the same order.
    """
    items = np.asanyarray(x)
    if items.ndim == 0:
        raise ValueError(f"x is {x!r}; it must have an axis. For a count, use randjit.permutation")
    with key_for_call(key) as words:
        order = permutation_of(_one_key(words), length_of(items, axis), engine=engine)
        return pick(items, order, axis)
