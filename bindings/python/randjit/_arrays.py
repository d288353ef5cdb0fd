"""NumPy's side of shapes, dtypes and allocation."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._keys import as_ids, unsigned

Shape = SupportsIndex | Sequence[SupportsIndex]

_ALIGN_FROM_BYTES = 1 << 18
_KINDS = {"f": "float", "i": "int", "u": "uint"}
_FROM_ML_DTYPES = {"bf16": "bfloat16", "f8e4m3fn": "float8_e4m3fn", "f8e5m2": "float8_e5m2"}


def as_extents(values: Shape, argument: str) -> tuple[int, ...]:
    # PyTorch's compiler can trace only the first of these tests.
    entries: Any = values if isinstance(values, tuple | list) or np.iterable(values) else (values,)
    return tuple(unsigned(entry, f"an entry of {argument}", 63) for entry in entries)


def as_shape(shape: Shape, argument: str = "shape") -> tuple[int, ...]:
    result = as_extents(shape, argument)
    if math.prod(result) > 1 << 60:
        raise ValueError(f"{argument} is {result}; it must have at most 2^60 elements")
    return result


def checked_axis(axis: SupportsIndex, rank: int) -> int:
    number = operator.index(axis)
    if not -rank <= number < rank:
        raise np.exceptions.AxisError(number, rank)
    return number % rank


def as_array(values: Any, argument: str) -> NDArray[Any]:
    """What the library reads of a list, or of anything else that NumPy makes an array of."""
    array: NDArray[Any] = np.asanyarray(as_ids(values) if argument == "index" else values)
    return array


def dtype_name(dtype: Any) -> str | None:
    """Strings are left for the library to read, since "u8" means eight bytes to NumPy."""
    if dtype is None or isinstance(dtype, str):
        return dtype
    try:
        return _numpy_name(np.dtype(dtype))
    except TypeError:
        raise ValueError(f"dtype is {dtype!r}; it must be a name or a NumPy dtype") from None


def dtype_names(dtype: Any) -> Any:
    """One name, or a tuple with one for each result."""
    return tuple(map(dtype_name, dtype)) if isinstance(dtype, tuple | list) else dtype_name(dtype)


@functools.cache
def _numpy_name(dtype: np.dtype[Any]) -> str:
    return dtype.name if dtype.isnative else dtype.str


@functools.cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    """The dtype for one of the library's own names."""
    if name in _FROM_ML_DTYPES:
        import ml_dtypes

        narrow: np.dtype[Any] = np.dtype(getattr(ml_dtypes, _FROM_ML_DTYPES[name]))
        return narrow
    return np.dtype(name if name == "bool" else _KINDS[name[0]] + name[1:])


def allocate(shape: tuple[int, ...], dtype: str, size_in_bytes: int) -> NDArray[Any]:
    # NumPy's large arrays straddle cache lines, and begin and end in small pages.
    if size_in_bytes < _ALIGN_FROM_BYTES:
        return np.empty(shape, numpy_dtype(dtype))
    return _core.host_bytes(size_in_bytes).view(numpy_dtype(dtype)).reshape(shape)
