"""Implementations of JAX's key type, on which `jax.random` runs."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.random import define_prng_impl

from ._jax_blocks import philox4x32
from ._jax_sample import key_bits

Dims = tuple[int, ...]
# The native stream's tags.
_SPLIT, _FOLD = 0, 1
_PALLAS_TILE = 256


def _halves(seed: Array) -> list[Array]:
    """Low and high. A seed of 32 bits has no high half, whatever its sign."""
    low = seed.astype(np.uint32)
    return [low, (seed >> 32).astype(np.uint32) if seed.itemsize == 8 else jnp.zeros_like(low)]


def _flat_index(shape: Dims) -> Array:
    if math.prod(shape) >= 1 << 32:
        raise ValueError(f"shape is {shape}; it must have fewer than 2^32 elements")
    return jnp.arange(math.prod(shape), dtype=np.uint32).reshape(shape)


def _native_children(key: Array, tag: int, numbers: Array) -> Array:
    parent = jnp.stack(philox4x32(key, tag, 1 << 31, key[2], key[3]))
    return jnp.stack(philox4x32(parent, numbers, 0, parent[2], parent[3]), axis=-1)


native_prng: Any = define_prng_impl(
    key_shape=(4,),
    seed=lambda seed: jnp.pad(jnp.stack(_halves(seed)), (0, 2)),
    split=lambda key, shape: _native_children(key, _SPLIT, _flat_index(tuple(shape))),
    random_bits=key_bits,
    fold_in=lambda key, data: _native_children(key, _FOLD, jnp.uint32(data)),
    name="randjit",
    tag="rj",
)


def _pallas_index(shape: Dims) -> Array:
    """Within a tile, the original steps between rows by the length of axis 1 and not the last."""
    index = _flat_index(shape)
    if len(shape) < 3:
        return index
    row = jax.lax.broadcasted_iota(np.uint32, shape, len(shape) - 2)
    return index + row % _PALLAS_TILE * np.uint32((shape[1] - shape[-1]) % (1 << 32))


def _pallas(name: str, index: Callable[[Dims], Array]) -> Any:
    def pairs(key: Array, at: Array) -> list[Array]:
        return philox4x32(key, 0, at, 0, 0)[:2]

    def random_bits(key: Array, width: int, shape: Any) -> Array:
        first, second = pairs(key, index(tuple(shape)))
        if width == 64:
            return first.astype(np.uint64) << 32 | second
        return (first ^ second).astype(f"uint{width}")

    return define_prng_impl(
        key_shape=(2,),
        seed=lambda seed: jnp.stack(_halves(seed)[::-1]),
        split=lambda key, shape: jnp.stack(pairs(key, index(tuple(shape))), axis=-1),
        random_bits=random_bits,
        fold_in=lambda key, data: jnp.stack(pairs(key, jnp.uint32(data))),
        name=f"randjit_{name}",
        tag=f"rj_{name}",
    )


pallas_philox_prng = _pallas("pallas_philox", _pallas_index)
flat_pallas_philox_prng = _pallas("flat_pallas_philox", _flat_index)
