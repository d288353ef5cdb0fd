"""`sample_logits` as one custom call."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from . import _tokens
from ._jax_call import BlockwiseCall, run
from ._jax_operands import as_array, key_words
from ._jax_prng import folded_keys
from ._jax_sample import listed, listed_numbers
from ._keys import key
from ._windows import is_array


@dataclasses.dataclass(frozen=True)
class _Tokens(BlockwiseCall):
    """The operands are the logits, the keys, and then the settings that `arrays` names."""

    numbers: str
    arrays: tuple[str, ...]

    def block(self, shape: tuple[int, ...], shard: Array | None, *operands: Array) -> list[Array]:
        rows = math.prod(shape)
        own = [x.shape[len(shape) :] for x in operands]
        flat = [
            jnp.broadcast_to(x, shape + last).reshape(rows, *last)
            for x, last in zip(operands, own, strict=True)
        ]
        call = jax.ffi.ffi_call("randjit_sample_logits", jax.ShapeDtypeStruct((rows,), np.int32))
        return [call(*flat, numbers=self.numbers, arrays=listed(self.arrays)).reshape(shape)]


def sample_logits(
    logits: Any, keys: Any, temperature: Any = 1, top_k: Any = 0, top_p: Any = 1, min_p: Any = 0
) -> Array:
    """`randjit.sample_logits` as int32, under `jit`, `vmap`, `scan` and any sharding."""
    rows = jax.lax.stop_gradient(jnp.asarray(logits))
    if rows.ndim != 2 or not jnp.issubdtype(rows.dtype, jnp.floating):
        raise ValueError(
            f"logits is {rows.dtype} of shape {rows.shape}; it must be floats, [rows, classes]"
        )
    given = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "min_p": min_p}
    numbers = {name: x for name, x in given.items() if not is_array(name, x)}
    # Bad numbers are found now, and not when the program runs.
    _tokens.sample_logits(np.empty((0, rows.shape[1]), np.float32), key(0), **numbers)
    arrays = {
        name: jax.lax.stop_gradient(jnp.atleast_1d(jnp.asarray(as_array(name, x))))
        for name, x in given.items()
        if name not in numbers
    }
    words = jnp.asarray(key_words(keys))
    if words.ndim == 1:
        words = folded_keys(words, jnp.arange(len(rows), dtype=np.uint32))
    if words.shape != (len(rows), 4):
        raise ValueError(f"keys has shape {words.shape}; it must be one key, or ({len(rows)}, 4)")
    for name, x in arrays.items():
        if x.shape not in ((1,), (len(rows),)):
            raise ValueError(f"{name} has shape {x.shape}; it must broadcast to ({len(rows)},)")
    call = _Tokens((len(rows),), (1,) * (2 + len(arrays)), listed_numbers(numbers), tuple(arrays))
    tokens: Array = run(call, None, rows, words, *arrays.values())[0]
    return tokens
