"""How a call's arrays line up with its output, so that each shard can be given its part of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import as_extents, as_shape


class Alignment(NamedTuple):
    """An array's shape, padded with ones so that its first `shared` axes are the output's first.

    The rest are its own, like the last axis of categorical's weights.
    """

    shape: tuple[int, ...]
    shared: int

    def follows(self, axis: int) -> bool:
        """Whether cutting the output along `axis` cuts the array too."""
        return axis < self.shared and self.shape[axis] != 1

    def cut(self, array: Any, box: Sequence[slice]) -> Any:
        """The part of the array that the output's `box` reads."""
        index = (part if self.follows(axis) else slice(None) for axis, part in enumerate(box))
        return array.reshape(self.shape)[(*tuple(index)[: self.shared], ...)]


def is_array(value: Any) -> bool:
    return not isinstance(value, int | float | str | np.generic | None)


def host_array(name: str, value: Any) -> NDArray[Any]:
    """The argument as a NumPy array, with nothing lost."""
    if isinstance(value, np.ma.MaskedArray):
        raise ValueError(f"{name} is a masked array; it must be a plain one, as .filled(x) gives")
    array = np.asarray(value)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def align(
    spec: str, shape: Sequence[int], dtype: str | None, arguments: Mapping[str, Any]
) -> tuple[str, dict[str, Alignment]]:
    """Checks a call without reading its arrays, and gives its dtype and their alignments."""
    arrays = {name: value for name, value in arguments.items() if is_array(value)}
    stand_ins = {name: _stand_in(value) for name, value in arrays.items()}
    result_dtype, special = _core.check(spec, dtype, {**arguments, **stand_ins})
    alignments = {}
    for name, value in arrays.items():
        own, skipped = special.get(name.lower(), (0, 0))
        shared = max(len(shape) - skipped, 0)
        padded = (1,) * (shared + own - value.ndim) + tuple(value.shape)
        if len(padded) != shared + own or any(
            extent not in (1, wanted)
            for extent, wanted in zip(padded[:shared], shape, strict=False)
        ):
            raise ValueError(
                f"{name} has shape {tuple(value.shape)}; it must broadcast to {tuple(shape)}"
            )
        alignments[name] = Alignment(padded, shared)
    return result_dtype, alignments


def _stand_in(array: Any) -> Any:
    dtype = array.dtype if isinstance(array.dtype, np.dtype) else np.float32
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
