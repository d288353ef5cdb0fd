"""Dask arrays whose values do not depend on their chunks."""

from __future__ import annotations

import functools
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from . import _fill
from ._arrays import Shape, as_shape, dtype_name, numpy_dtype
from ._keys import Generator, Key, key_for_call
from ._windows import align, host_array, is_array, outer_window

__all__ = ["sample"]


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
) -> NDArray[Any]:
    arguments = {**fixed, **dict(zip(names, arrays, strict=True))}
    if arguments["global_shape"] is not None:
        arguments["start"] = [first + part.start for first, part in zip(origin, box, strict=True)]
    return _fill.sample(shape=[part.stop - part.start for part in box], **arguments)


def sample(
    spec: str,
    key: Key | Generator,
    shape: Shape,
    chunks: Any = "auto",
    dtype: Any = None,
    **arguments: Any,
) -> Any:
    """A lazy array equal to `randjit.sample(spec, key, shape, dtype, **arguments)`.

    Parameters and `index` may be Dask arrays. Each task uses one thread unless `threads` is given.
    """
    shape = as_shape(shape)
    window = arguments.pop("global_shape", None), arguments.pop("start", None)
    global_shape, origin = outer_window(shape, *window)
    arrays = {
        name: value if isinstance(value, da.Array) else host_array(name, value)
        for name, value in arguments.items()
        if is_array(value)
    }
    if "index" in arrays and window[0] is not None:
        raise ValueError("both index and a window are given; give one of them")
    # The device is the workers' to open.
    checked = {**arguments, **arrays, "device": None}
    result_dtype, alignments = align(spec, shape, dtype_name(dtype), checked)
    meta = np.empty((0,) * len(shape), numpy_dtype(result_dtype))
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

    numbers = {name: value for name, value in arguments.items() if name not in arrays}
    with key_for_call(key) as words:
        if not isinstance(words, tuple):
            raise ValueError(f"key is {key!r}; it must be a Key or a Generator")
        whole = None if "index" in arrays else global_shape
        fixed = {"threads": 1, **numbers, "global_shape": whole}
        fixed.update(spec=spec, key=Key(words), dtype=result_dtype)
        task = functools.partial(_sample_chunk, fixed, list(alignments), origin)
        return da.blockwise(
            task, axes, *operands, token="randjit", meta=meta, concatenate=True, align_arrays=False
        )
