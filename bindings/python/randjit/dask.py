"""Dask arrays whose values do not depend on their chunks."""

from __future__ import annotations

import functools
import math
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from . import _fill
from ._arrays import Shape, dtype_name, numpy_dtype
from ._dask_reduce import count, estimate, reduce
from ._keys import Generator, Key, key_for_call, key_source
from ._windows import Alignment, host_array, is_array, lay_out, outer_window, shape_if_given

__all__ = ["count", "estimate", "reduce", "sample"]


class _Boxes:
    """Passes for an array, and gives each chunk's slices in place of its values."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.shape = shape
        self.ndim = len(shape)
        self.dtype = dtype

    def __getitem__(self, box: tuple[slice, ...]) -> tuple[slice, ...]:
        return box


def _sample_chunk(
    fixed: dict[str, Any],
    names: list[str],
    origin: tuple[int, ...],
    box: tuple[slice, ...],
    *arrays: NDArray[Any],
) -> Any:
    arguments = {**fixed, **dict(zip(names, arrays, strict=True))}
    if arguments["global_shape"] is not None:
        arguments["start"] = [first + part.start for first, part in zip(origin, box, strict=True)]
    try:
        return _fill.sample(shape=[part.stop - part.start for part in box], **arguments)
    except ValueError as error:
        place = ", ".join(f"{part.start}:{part.stop}" for part in box)
        raise ValueError(f"in the chunk [{place}]: {error}") from None


def _as_array(name: str, value: Any) -> Any:
    if not isinstance(value, da.Array):
        return host_array(name, value)
    if math.isnan(value.size):
        raise ValueError(
            f"{name} has shape {value.shape}; its chunks must have known sizes, as after "
            "compute_chunk_sizes()"
        )
    return value


def _key_array(key: Any) -> Any:
    """The words of a key or a batch that is given as an array, or else None."""
    if isinstance(key, Key | Generator):
        return None
    words = _as_array("key", key_source(key))
    if (words.shape[-1], words.dtype) not in ((4, np.uint32), (2, np.uint64)):
        raise ValueError(
            f"key has dtype {words.dtype} and shape {words.shape}; its last axis must be four "
            "uint32 or two uint64"
        )
    return words


def sample(
    spec: str,
    key: Key | Generator | Any,
    shape: Shape | None = None,
    chunks: Any = "auto",
    dtype: Any = None,
    **arguments: Any,
) -> Any:
    """A lazy array equal to `randjit.sample(spec, key, shape, dtype, **arguments)`.

    Parameters, `index` and a batch of keys may be Dask arrays. Each task uses one thread unless
    `threads` is given.
    """
    window = arguments.pop("global_shape", None), arguments.pop("start", None)
    arrays = {name: _as_array(name, x) for name, x in arguments.items() if is_array(name, x)}
    numbers = {name: value for name, value in arguments.items() if name not in arrays}
    if "index" in arrays and window[0] is not None:
        raise ValueError("both index and a window are given; give one of them")
    keys = _key_array(key)
    batch = () if keys is None else keys.shape[:-1]
    # The device is the workers' to open.
    checked = {**numbers, **arrays, "device": None}
    layout = lay_out(spec, shape_if_given(shape), dtype_name(dtype), checked, batch)
    shape, alignments = layout.shape, dict(layout.alignments)
    global_shape, origin = outer_window(shape, *window)
    # Only a task can tell whether the default dtype is too coarse for a lazy parameter's values.
    is_decided = dtype is not None or not any(
        isinstance(arrays[name], da.Array) for name in arrays.keys() - {"index"}
    )
    if keys is not None:
        arrays["key"], alignments["key"] = keys, Alignment(keys.shape, len(batch))
    meta = np.empty((0,) * len(shape), numpy_dtype(layout.dtype))
    chunks = da.core.normalize_chunks(chunks, shape, dtype=meta.dtype)

    axes = tuple(map(str, range(len(shape))))
    boxes = da.from_array(
        _Boxes(shape, meta.dtype),
        chunks,
        name=f"boxes-{tokenize(chunks)}",
        asarray=False,
        getitem=_Boxes.__getitem__,
        meta=meta,
        inline_array=True,
    )
    operands: list[Any] = [boxes, axes]
    for name, alignment in alignments.items():
        own = range(len(alignment.shape))
        cuts = tuple(chunks[axis] if alignment.follows(axis) else -1 for axis in own)
        labels = tuple(axes[axis] if alignment.follows(axis) else f"{name}:{axis}" for axis in own)
        operands += [da.asarray(arrays[name]).reshape(alignment.shape).rechunk(cuts), labels]

    fixed = {"threads": 1, **numbers, **layout.implied, "spec": spec}
    fixed["dtype"] = layout.dtype if is_decided else None
    fixed["global_shape"] = None if "index" in arrays else global_shape
    with key_for_call(key) as words:
        if keys is None:
            fixed["key"] = Key(words)
        task = functools.partial(_sample_chunk, fixed, list(alignments), origin)
        return da.blockwise(
            task, axes, *operands, token="randjit", meta=meta, concatenate=True, align_arrays=False
        )
