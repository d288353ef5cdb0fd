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

from . import _jax_lowering
from ._jax_blocks import philox4x32
from ._jax_sample import key_bits, key_gamma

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
    # Under vmap, XLA divides a call only if its operands have an axis besides the batch's.
    parent = philox4x32(key, np.array([tag], np.uint32), 1 << 31, key[2], key[3])[0]
    return philox4x32(parent, numbers[None], 0, parent[2], parent[3])[0]


def folded_keys(key: Array, numbers: Any) -> Array:
    return _native_children(key, _FOLD, jnp.uint32(numbers))


def _native_seed(seed: Array) -> Array:
    return jnp.pad(jnp.stack(_halves(seed)), (0, 2))


def _native_split(key: Array, shape: Dims) -> Array:
    return _native_children(key, _SPLIT, _flat_index(tuple(shape)))


# Pickled keys name these four functions, so they must keep their names and modules.
native_prng: Any = define_prng_impl(
    key_shape=(4,),
    seed=_native_seed,
    split=_native_split,
    random_bits=key_bits,
    fold_in=folded_keys,
    name="randjit",
    tag="rj",
)
_jax_lowering.replace_gamma("randjit", key_gamma)


def _pallas_index(shape: Dims) -> Array:
    """Within a tile, the original steps between rows by the length of axis 1 and not the last."""
    index = _flat_index(shape)
    if len(shape) < 3:
        return index
    row = jax.lax.broadcasted_iota(np.uint32, shape, len(shape) - 2)
    return index + row % _PALLAS_TILE * np.uint32((shape[1] - shape[-1]) % (1 << 32))


def _pallas(name: str, index: Callable[[Dims], Array]) -> Any:
    def pairs(key: Array, at: Array) -> Array:
        return philox4x32(key, 0, at, 0, 0)[..., :2]

    def random_bits(key: Array, width: int, shape: Any) -> Array:
        first, second = jnp.unstack(pairs(key, index(tuple(shape))), axis=-1)
        if width == 64:
            return first.astype(np.uint64) << 32 | second
        return (first ^ second).astype(f"uint{width}")

    return define_prng_impl(
        key_shape=(2,),
        seed=lambda seed: jnp.stack(_halves(seed)[::-1]),
        split=lambda key, shape: pairs(key, index(tuple(shape))),
        random_bits=random_bits,
        fold_in=lambda key, data: pairs(key, jnp.uint32(data)),
        name=f"randjit_{name}",
        tag=f"rj_{name}",
    )


pallas_philox_prng = _pallas("pallas_philox", _pallas_index)
flat_pallas_philox_prng = _pallas("flat_pallas_philox", _flat_index)
