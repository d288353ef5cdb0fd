"""The generators' block functions, on each element of broadcast arrays."""

from __future__ import annotations

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ._jax_call import BlockwiseCall, run
from ._jax_operands import as_array
from ._keys import unsigned


@dataclasses.dataclass(frozen=True)
class _Elementwise(BlockwiseCall):
    target: str
    results: int
    # The axes that each element's result has.
    own: tuple[int, ...]

    def block(self, shape: tuple[int, ...], shard: Array | None, *operands: Array) -> list[Array]:
        types = [jax.ShapeDtypeStruct(shape + self.own, np.uint32)] * self.results
        return list(jax.ffi.ffi_call(self.target, types)(*operands))


def _as_words(name: str, value: Any) -> Array:
    if isinstance(value, int):
        value = np.uint32(unsigned(value, name, 32))
    # Checked before JAX narrows a uint64.
    words = as_array(name, value)
    if words.dtype != np.uint32:
        raise ValueError(f"{name} has dtype {words.dtype}; it must be uint32")
    return jnp.asarray(words)


def _elementwise(
    target: str, results: int, own: tuple[int, ...], **inputs: ArrayLike
) -> list[Array]:
    arrays = [_as_words(name, value) for name, value in inputs.items()]
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    call = _Elementwise(
        shape, (len(shape),) * len(arrays), target, results, own, partitioned=not own
    )
    outputs: list[Array] = run(
        call, None, *(jax.lax.broadcast_to_rank(array, len(shape)) for array in arrays)
    )
    return outputs


def threefry2x32(k0: ArrayLike, k1: ArrayLike, x0: ArrayLike, x1: ArrayLike) -> tuple[Array, Array]:
    """JAX's `threefry2x32_p`: two words of key and two of counter give two words, all uint32."""
    y0, y1 = _elementwise("randjit_threefry2x32", 2, (), k0=k0, k1=k1, x0=x0, x1=x1)
    return y0, y1


def philox4x32(key: Array, x0: ArrayLike, x1: ArrayLike, x2: ArrayLike, x3: ArrayLike) -> Array:
    """Philox4x32-10 under the first two words of `key`, along a new last axis. Not partitioned."""
    return _elementwise(
        "randjit_philox4x32", 1, (4,), k0=key[0], k1=key[1], x0=x0, x1=x1, x2=x2, x3=x3
    )[0]
