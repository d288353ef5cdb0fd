"""How a call's arrays line up with its output, so that each shard can be given its part of them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Shape, as_array, as_extents, as_shape

_LONGEST_LIST = 4097
_PERMUTATION = re.compile(r"\(*permutation(\((?P<n>[^)].*)?\))?\)*", re.IGNORECASE)


class Alignment(NamedTuple):
    """An array's shape, padded with ones so that its first `shared` axes are the output's first.

    The rest are its own, like the last axis of categorical's weights.
    """

    shape: tuple[int, ...]
    shared: int
    # An expression reads it whole, as quantiles does its values, and it can have no other axes.
    is_list: bool = False

    def follows(self, axis: int) -> bool:
        """Whether cutting the output along `axis` cuts the array too."""
        return axis < self.shared and self.shape[axis] != 1

    def cut(self, array: Any, box: Sequence[slice]) -> Any:
        """The part of the array that the output's `box` reads."""
        index = (part if self.follows(axis) else slice(None) for axis, part in enumerate(box))
        return array.reshape(self.shape)[(*tuple(index)[: self.shared], ...)]


class Layout(NamedTuple):
    """A checked call."""

    dtype: str
    shape: tuple[int, ...]
    alignments: dict[str, Alignment]
    # Parameters that default to the output's extent, which a shard would take for its own.
    implied: dict[str, int]


def is_array(name: str, value: Any) -> bool:
    if name == "index":
        return value is not None
    return not isinstance(value, int | float | str | np.generic | None)


def host_array(name: str, value: Any) -> NDArray[Any]:
    """What the library would read, as a plain copy, since a lazy call reads it later."""
    array = as_array(value, name)
    if np.ma.is_masked(array):
        raise ValueError(
            f"{name} has masked elements; give them values with filled(), or leave them out"
        )
    # A broadcast axis stays one, since the rule for an index looks at strides.
    distinct = tuple(slice(None if stride else 1) for stride in array.strides)
    copy = np.array(np.asarray(array)[distinct], array.dtype.newbyteorder("="), order="C")
    return np.broadcast_to(copy, array.shape)


def shape_if_given(shape: Shape | None) -> tuple[int, ...] | None:
    """None where the shape is left to the arrays. As in `randjit.sample`, () leaves it too."""
    return None if shape is None else as_shape(shape) or None


def lay_out(
    spec: str,
    shape: Sequence[int] | None,
    dtype: str | None,
    arguments: Mapping[str, Any],
    keys: tuple[int, ...] = (),
) -> Layout:
    """Checks a call, reading only its NumPy arrays. `keys` is the shape of its batch of keys."""
    arrays = {name: x for name, x in arguments.items() if is_array(name, x) and hasattr(x, "ndim")}
    stand_ins = {name: _stand_in(name, value) for name, value in arrays.items()}
    given = None if shape is None else list(shape)
    result_dtype, special, result, spans = _core.check(
        spec, dtype, {**arguments, **stand_ins}, given
    )

    permutation = _PERMUTATION.fullmatch(re.sub(r"#.*|\s", "", spec))
    spans = spans and bool(result)
    implied = {}
    if spans and "index" in arrays:
        _require_index_for_each_component(arrays["index"], result)
        if permutation and not permutation["n"] and "n" not in map(str.lower, arguments):
            implied["n"] = max(result[-1], 1)
    elif shape is None:
        result = _widened_by_keys(result, spans, keys)
    if len(keys) > len(result) or not _fits(keys, result):
        raise ValueError(
            f"key is a batch of shape {keys}; it must match the first axes of the output, {result}"
        )

    alignments = {}
    for name, value in arrays.items():
        own, skipped = special.get(name.lower(), (0, 0))
        shared = max(len(result) - skipped, 0)
        padded = (1,) * (shared + own - value.ndim) + tuple(value.shape)
        if len(padded) != shared + own or not _fits(padded[:shared], result):
            raise ValueError(
                f"{name} has shape {tuple(value.shape)}; it must broadcast to {result}"
            )
        alignments[name] = Alignment(padded, shared, is_list=skipped > 1)
    return Layout(result_dtype, as_shape(result), alignments, implied)


def _fits(extents: Sequence[int], shape: Sequence[int]) -> bool:
    return all(extent in (1, wanted) for extent, wanted in zip(extents, shape, strict=False))


def _widened_by_keys(shape: tuple[int, ...], spans: bool, keys: tuple[int, ...]) -> tuple[int, ...]:
    """As in `randjit.sample`, a batch of keys adds axes unless the arrays have more."""
    draws = shape[:-1] if spans else shape
    if len(draws) > len(keys):
        return shape
    padded = (1,) * (len(keys) - len(draws)) + draws
    widened = (count if extent == 1 else extent for extent, count in zip(padded, keys, strict=True))
    return (*widened, *shape[len(draws) :])


def _require_index_for_each_component(index: Any, shape: tuple[int, ...]) -> None:
    """The library has this rule too, but cannot apply it to a shard one element wide."""
    if shape[-1] == 1 or 0 in shape:
        return
    is_short = index.ndim == 0 or index.shape[-1] == 1
    if is_short or (isinstance(index, np.ndarray) and index.strides[-1] == 0):
        raise ValueError(
            f"index has shape {tuple(index.shape)} and gives one position to all of the last axis, "
            "but it names single components; for a draw for each id, pass the keys from "
            "key.fold_in(ids) and no index"
        )


def _stand_in(name: str, array: Any) -> Any:
    """An array of the same shape whose values pass every check."""
    if isinstance(array, np.ndarray):
        return array
    if array.ndim == 1 and 1 < array.shape[0] <= _LONGEST_LIST and name != "index":
        return np.linspace(0, 1, array.shape[0], dtype=np.float32)
    # The choice of a default dtype does not look at f32 values.
    dtype = np.dtype(np.int64 if name == "index" else np.float32)
    if isinstance(array.dtype, np.dtype) and (name == "index" or array.dtype.kind not in "biuf"):
        dtype = array.dtype
    return np.broadcast_to(np.ones((), dtype), array.shape)


def outer_window(
    shape: Sequence[int], global_shape: Sequence[int] | None, start: Sequence[int] | None
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The global shape and start of an output that may itself be a box of a larger tensor."""
    if global_shape is None and start is not None:
        raise ValueError(f"start is {start}, with no global_shape; give both")
    whole = as_shape(shape if global_shape is None else global_shape, "global_shape")
    first = (0,) * len(whole) if start is None else as_extents(start, "start")
    if not len(shape) == len(whole) == len(first) or any(
        at + extent > limit for at, extent, limit in zip(first, shape, whole, strict=True)
    ):
        raise ValueError(
            f"a window of shape {tuple(shape)} at start {first} must lie within {whole}"
        )
    return whole, first
