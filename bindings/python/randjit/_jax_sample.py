"""Any distribution as one custom call."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import NamedSharding, PartitionSpec

from . import _core
from ._arrays import Shape, as_shape, dtype_name, numpy_dtype
from ._jax_call import BlockwiseCall, run
from ._keys import Key
from ._windows import align, is_array, outer_window


def _listed(words: Iterable[Any]) -> str:
    return "".join(f"{word}," for word in words)


@dataclasses.dataclass(frozen=True)
class _Sample(BlockwiseCall):
    """The operands are the key, then the arrays that `arrays` names."""

    spec: str
    dtype: np.dtype[Any]
    engine: str
    # Names and values in turn, as text: to a hash, 1 and 1.0 are the same and so are 0.0 and -0.0.
    numbers: str
    arrays: tuple[str, ...]
    global_shape: tuple[int, ...]
    start: tuple[int, ...]

    def batched(self, size: int) -> Self:
        call = super().batched(size)
        window = {"global_shape": (size, *self.global_shape), "start": (0, *self.start)}
        return dataclasses.replace(call, **window)  # type: ignore[arg-type]

    def block(self, shape: tuple[int, ...], shard: Array | None, *operands: Array) -> list[Array]:
        if "start" in self.arrays:
            return [self._from_traced_starts(shape, shard, operands)]
        return [self._custom_call(shape, shard, operands)]

    def _custom_call(self, shape: tuple[int, ...], shard: Array | None, operands: Any) -> Any:
        extra = {} if shard is None else {"#shard": shard}
        return jax.ffi.ffi_call("randjit_sample", jax.ShapeDtypeStruct(shape, self.dtype))(
            *operands,
            *extra.values(),
            spec=self.spec,
            engine=self.engine,
            numbers=self.numbers,
            arrays=_listed([*self.arrays, *extra]),
            global_shape=_listed(self.global_shape),
            start=_listed(self.start),
        )

    def _from_traced_starts(
        self, shape: tuple[int, ...], shard: Array | None, operands: Any
    ) -> Any:
        """A launch has one window, so a batch of them takes a loop."""
        if self.shared[0] == 0:
            return self._custom_call(shape, shard, operands)
        inner = dataclasses.replace(
            self,
            shared=tuple(count - 1 for count in self.shared),
            global_shape=self.global_shape[1:],
            start=self.start[1:],
        )
        rest = None if shard is None else shard[1:]
        rows = [jnp.broadcast_to(x, (shape[0], *x.shape[1:])) for x in operands]
        return jax.lax.map(lambda row: inner.block(shape[1:], rest, *row)[0], rows)


def key_bits(words: Array, width: int, shape: Shape) -> Array:
    """`sample("bits", ...)`, for a key implementation."""
    shape = as_shape(shape)
    settings = "bits", numpy_dtype(f"u{width}"), _core.engines()[0], "", ()
    call = _Sample(shape, (0,), *settings, *outer_window(shape, None, None), partitioned=False)
    result: Array = run(call, None, words)[0]
    return result


def _key_words(key: Any) -> Array:
    if isinstance(key, Key):
        return jnp.asarray(key.words())
    if isinstance(key, Array) and jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
        key = jax.random.key_data(key)
    if getattr(key, "shape", None) != (4,) or key.dtype != np.uint32:
        raise ValueError(
            f"key is {key!r}; it must be a randjit Key, its four uint32 words, or a JAX key of "
            "native_prng. Use jax.vmap for a batch"
        )
    return jnp.asarray(key)


def _require_enabled(dtype: np.dtype[Any], argument: str) -> None:
    if jax.dtypes.canonicalize_dtype(dtype) != dtype:
        raise ValueError(f"{argument} needs {dtype}, and so jax_enable_x64")


def _as_operand(name: str, value: Any) -> Array:
    array = jnp.asarray(value)
    # JAX would wrap integers that need more than 32 bits, and say nothing.
    if isinstance(value, np.ndarray) and value.dtype.kind in "iu":
        if not np.array_equal(value, value.astype(array.dtype)):
            _require_enabled(value.dtype, name)
    return array


def _number_text(value: Any) -> str:
    number = value.item() if isinstance(value, np.generic) else value
    return repr(int(number) if isinstance(number, int) else float(number))


def _traced_start(start: Any, rank: int) -> Array | None:
    if not any(isinstance(entry, jax.core.Tracer) for entry in jax.tree.leaves(start)):
        return None
    array = jnp.atleast_1d(jnp.asarray(start))
    if array.shape != (rank,) or not jnp.issubdtype(array.dtype, jnp.integer):
        raise ValueError(f"start is {array!r}; it must be {rank} integers")
    return array.astype(int)


def _named_sharding(sharding: NamedSharding | PartitionSpec | None) -> NamedSharding | None:
    if isinstance(sharding, PartitionSpec):
        return NamedSharding(jax.sharding.get_abstract_mesh(), sharding)
    return sharding


def sample(
    spec: str,
    key: Key | Any,
    shape: Shape = (),
    dtype: Any = None,
    *,
    out_sharding: NamedSharding | PartitionSpec | None = None,
    engine: str | None = None,
    global_shape: Any = None,
    start: Any = None,
    **params: Any,
) -> Array:
    """A JAX array equal to `randjit.sample(...)`, under `jit`, `vmap`, `scan` and any sharding.

    Args:
        key: A Key, its `words()` as an array that may be traced, or a JAX key of `native_prng`.
        dtype: As for `randjit.sample`, but a default of 64 bits is 32 without `jax_enable_x64`.
        out_sharding: Needed on a mesh with explicit axes. Otherwise the compiler chooses.
        start: May be traced.
        **params: Numbers, which are compiled into the XLA program, or arrays. Also `index`.
    """
    shape = as_shape(shape)
    for name in ("device", "threads", "cuda_stream"):
        if name in params:
            raise ValueError(f"{name} is given; under JAX it is the runtime's to choose")
    if params.get("index") is None:
        params.pop("index", None)
    elif global_shape is not None:
        raise ValueError("both index and a window are given; give one of them")
    arrays = {name: _as_operand(name, value) for name, value in params.items() if is_array(value)}
    name, alignments = align(spec, shape, dtype_name(dtype), {**params, **arrays, "engine": engine})
    if dtype is not None:
        _require_enabled(numpy_dtype(name), "dtype")

    operands = {name: arrays[name].reshape(part.shape) for name, part in alignments.items()}
    shared = [0, *(part.shared for part in alignments.values())]
    if (traced := _traced_start(start, len(shape))) is not None:
        operands["start"], start = traced, (0,) * len(shape)
        shared.append(0)
    numbers = (f"{name},{_number_text(x)}" for name, x in params.items() if name not in arrays)
    call = _Sample(
        shape,
        tuple(shared),
        spec,
        jax.dtypes.canonicalize_dtype(numpy_dtype(name)),
        engine or _core.engines()[0],
        _listed(numbers),
        tuple(operands),
        *outer_window(shape, global_shape, start),
    )
    result: Array = run(call, _named_sharding(out_sharding), _key_words(key), *operands.values())[0]
    return result
