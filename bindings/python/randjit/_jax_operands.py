"""Arguments as operands of a custom call, with no bits and no derivatives lost on the way."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import find_top_trace
from numpy.typing import NDArray

from ._keys import Generator, Key, call_guards
from ._windows import host_array


def _is_traced(value: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


def as_array(name: str, value: Any) -> Any:
    """A JAX array, or else a NumPy one, since JAX would narrow 64-bit values and say nothing."""
    if isinstance(value, Array):
        return value
    return jnp.asarray(value) if _is_traced(value) else host_array(name, value)


def is_too_wide(array: Any) -> bool:
    """Whether this is a host array of 64 bits, while JAX has 32."""
    held = jax.dtypes.canonicalize_dtype(array.dtype)
    return isinstance(array, np.ndarray) and held != array.dtype


def as_pairs(array: NDArray[Any]) -> NDArray[np.uint32]:
    """Each element as two words along a new last axis, which no transformation narrows."""
    return array.ravel().view(np.uint32).reshape(*array.shape, 2)


def join_pairs(pairs: Array, dtype: np.dtype[Any]) -> Array:
    with jax.enable_x64():
        return jax.lax.bitcast_convert_type(pairs, dtype)


def may_carry_tangent(array: Any) -> bool:
    return isinstance(array, jax.core.Tracer) and jnp.issubdtype(array.dtype, jnp.floating)


def _refuse_staging() -> None:
    trace: Any = find_top_trace(())
    # grad and vmap run their function on every call, unless they are inside one that does not.
    while trace is not None and type(trace).__name__ != "DynamicJaxprTrace":
        trace = getattr(trace, "parent_trace", None)
    if trace is not None:
        raise ValueError(
            "a Generator is used in a function that JAX traces, as jit and scan do, so every run"
            " would get the same draws; pass generator.next_key().words() in as an argument"
        )


call_guards.append(_refuse_staging)


def key_words(key: Any) -> Any:
    """The uint32 words of one key or of a batch, along the last axis."""
    if isinstance(key, Key):
        return key.words()
    if isinstance(key, Generator):
        raise ValueError(
            "key is a Generator, whose one key a traced program would use in every run; it must be "
            "a randjit Key or its words. Pass generator.next_key().words() in as an argument"
        )
    words = key
    if isinstance(key, Array) and jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
        words = jax.random.key_data(key)
    if getattr(words, "shape", ())[-1:] != (4,) or words.dtype != np.uint32:
        raise ValueError(
            f"key is {key!r}; it must be a randjit Key, an array whose last axis holds four uint32 "
            "words, or JAX keys of native_prng"
        )
    return as_array("key", words)


def split_start(start: Any, rank: int) -> tuple[Any, Array | None]:
    """`start` as the sum of a known part, which may need 64 bits, and a traced one."""
    if not _is_traced(start):
        return start, None
    entries = start if isinstance(start, tuple | list) else list(jnp.atleast_1d(start))
    offset = jnp.asarray([entry if _is_traced(entry) else 0 for entry in entries])
    if offset.shape != (rank,) or not jnp.issubdtype(offset.dtype, jnp.integer):
        raise ValueError(f"start is {start!r}; it must be {rank} integers")
    return [0 if _is_traced(entry) else entry for entry in entries], offset.astype(int)
