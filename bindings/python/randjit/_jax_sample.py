"""Any distribution as one custom call."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import NamedSharding, PartitionSpec

from . import _core
from ._arrays import Shape, as_shape, dtype_name, numpy_dtype
from ._jax_call import BlockwiseCall, require_even_division, run
from ._jax_gradients import draw_differentiably
from ._jax_operands import (
    as_array,
    as_pairs,
    is_too_wide,
    join_pairs,
    key_words,
    may_carry_tangent,
    split_start,
)
from ._keys import Key
from ._windows import Layout, is_array, lay_out, outer_window, shape_if_given


def listed(words: Iterable[Any]) -> str:
    return "".join(f"{word}," for word in words)


@dataclasses.dataclass(frozen=True)
class _Sample(BlockwiseCall):
    """The operands are the keys, then the arrays that `arrays` names."""

    spec: str
    dtype: np.dtype[Any]
    engine: str
    global_shape: tuple[int, ...]
    start: tuple[int, ...]
    # Names and values in turn, as text: to a hash, 1 and 1.0 are the same and so are 0.0 and -0.0.
    numbers: str = ""
    arrays: tuple[str, ...] = ()
    # The arrays that travel as pairs of words, with their true dtypes.
    paired: tuple[tuple[str, np.dtype[Any]], ...] = ()
    # The arrays of which a launch takes just one: a traced start, and an expression's lists.
    single: tuple[str, ...] = ()
    # No dtype was given, and only the handler sees the values that may be too fine for the default.
    check_default: bool = False

    def batched(self, size: int) -> Self:
        call = super().batched(size)
        window = {"global_shape": (size, *self.global_shape), "start": (0, *self.start)}
        return dataclasses.replace(call, **window)  # type: ignore[arg-type]

    def block(self, shape: tuple[int, ...], shard: Array | None, *operands: Array) -> list[Array]:
        arrays = dict(zip(self.arrays, operands[1:], strict=True))
        shared = dict(zip(self.arrays, self.shared[1:], strict=True))
        for name in self.single:
            batch, own = arrays[name].shape[: shared[name]], arrays[name].shape[shared[name] :]
            if math.prod(batch) != 1:
                return [self._row_by_row(shape, shard, operands)]
            arrays[name] = arrays[name].reshape(own)
        if "start" in arrays:
            arrays["start"] = jnp.pad(arrays["start"], (shared["start"], 0))
        if shard is not None:
            arrays["#shard"] = shard
        return [self._custom_call(shape, operands[0], arrays)]

    def _custom_call(self, shape: tuple[int, ...], keys: Array, arrays: dict[str, Array]) -> Any:
        joined = {name: join_pairs(arrays[name], dtype) for name, dtype in self.paired}
        return jax.ffi.ffi_call("randjit_sample", jax.ShapeDtypeStruct(shape, self.dtype))(
            keys,
            *(arrays | joined).values(),
            spec=self.spec,
            engine=self.engine,
            numbers=self.numbers,
            arrays=listed(arrays),
            lists=listed(name for name in self.single if name != "start"),
            global_shape=np.array(self.global_shape, np.int64),
            start=np.array(self.start, np.int64),
            check_default=self.check_default,
        )

    def _row_by_row(self, shape: tuple[int, ...], shard: Array | None, operands: Any) -> Any:
        """A loop over the outermost `vmap`'s axis."""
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
    settings = "bits", numpy_dtype(f"u{width}"), _core.engines()[0]
    call = _Sample(shape, (0,), *settings, *outer_window(shape, None, None), partitioned=False)
    result: Array = run(call, None, words)[0]
    return result


def key_gamma(keys: Array, alpha: Array, log_space: bool) -> Array:
    """What `jax.random.gamma` or `loggamma` gives, NaN for a bad shape included."""
    draw, at_zero = ("log_gamma", "-inf") if log_space else ("gamma", "0")
    spec = f"where(0 < a < inf, {draw}(a), where(a == 0, {at_zero}, where(a == inf, a, nan)))"
    settings = spec, alpha.dtype, _core.engines()[0], *outer_window(alpha.shape, None, None)
    shared = keys.ndim, alpha.ndim
    call = _Sample(
        alpha.shape, shared, *settings, arrays=("a",), partitioned=False, batch_rank=keys.ndim
    )
    result: Array = run(call, None, jax.random.key_data(keys), alpha)[0]
    return result


def _result_dtype(spec: str, layout: Layout, given: bool, arguments: dict[str, Any]) -> Any:
    wanted = numpy_dtype(layout.dtype)
    held = jax.dtypes.canonicalize_dtype(wanted)
    if held == wanted:
        return held
    # An integer that does not fit fails the call, but a float would be rounded.
    if given or wanted.kind == "f":
        raise ValueError(f"the result's dtype is {wanted}, which needs jax_enable_x64")
    try:
        lay_out(spec, layout.shape, held.name, arguments)
    except ValueError as error:
        raise ValueError(f"{error}. With jax_enable_x64 the dtype would be {wanted}") from None
    return held


def _is_discrete(spec: str, layout: Layout, arguments: dict[str, Any]) -> bool:
    """Whether the draws are whole numbers, whichever dtype holds them."""
    if not jnp.issubdtype(numpy_dtype(layout.dtype), jnp.floating):
        return True
    try:
        default = lay_out(spec, layout.shape, None, arguments).dtype
    except ValueError:
        return False
    return not jnp.issubdtype(numpy_dtype(default), jnp.floating)


def _number_text(value: Any) -> str:
    number = value.item() if isinstance(value, np.generic) else value
    return repr(int(number) if isinstance(number, int) else float(number))


def listed_numbers(numbers: dict[str, Any]) -> str:
    return listed(f"{name},{_number_text(x)}" for name, x in numbers.items())


def _named_sharding(sharding: Any, shape: tuple[int, ...]) -> NamedSharding | None:
    if sharding is None:
        return None
    if isinstance(sharding, PartitionSpec):
        sharding = NamedSharding(jax.sharding.get_abstract_mesh(), sharding)
    if not isinstance(sharding, NamedSharding):
        raise ValueError(
            f"out_sharding is {sharding!r}; it must be a NamedSharding or a PartitionSpec"
        )
    require_even_division(shape, sharding)
    return sharding


def sample(
    spec: str,
    key: Key | Any,
    shape: Shape | None = None,
    dtype: Any = None,
    *,
    out_sharding: NamedSharding | PartitionSpec | None = None,
    engine: str | None = None,
    global_shape: Any = None,
    start: Any = None,
    **params: Any,
) -> Array:
    """A JAX array equal to `randjit.sample(...)`, under `jit`, `vmap`, `scan` and any sharding.

    It is differentiable in the parameters of continuous draws. A discrete one is a constant.

    Args:
        key: A Key, its `words()` as an array that may be traced, or a JAX key of `native_prng`.
            The leading axes of a batch of these match the output's first.
        dtype: As for `randjit.sample`, but a default of i64 is i32 without `jax_enable_x64`.
        out_sharding: Needed on a mesh with explicit axes. Otherwise the compiler chooses.
        start: May be traced.
        **params: Numbers, which are compiled into the XLA program, or arrays. Also `index`.
    """
    for name in ("device", "threads", "cuda_stream"):
        if name in params:
            raise ValueError(f"{name} is given; under JAX it is the runtime's to choose")
    if params.get("index") is None:
        params.pop("index", None)
    elif global_shape is not None:
        raise ValueError("both index and a window are given; give one of them")
    keys = key_words(key)
    arrays = {name: as_array(name, x) for name, x in params.items() if is_array(name, x)}
    numbers = {name: value for name, value in params.items() if name not in arrays}
    arguments = {**numbers, **arrays, "engine": engine}
    layout = lay_out(spec, shape_if_given(shape), dtype_name(dtype), arguments, keys.shape[:-1])
    shape, alignments = layout.shape, layout.alignments

    operands = {name: arrays[name].reshape(part.shape) for name, part in alignments.items()}
    traced = [name for name, value in operands.items() if may_carry_tangent(value)]
    if traced and _is_discrete(spec, layout, arguments):
        operands |= {name: jax.lax.stop_gradient(operands[name]) for name in traced}
        traced = []
    paired = {name: value.dtype for name, value in operands.items() if is_too_wide(value)}
    operands |= {name: as_pairs(operands[name]) for name in paired}
    shared = [keys.ndim - 1, *(part.shared for part in alignments.values())]
    single = [name for name, part in alignments.items() if part.is_list]
    start, offset = split_start(start, len(shape))
    if offset is not None:
        operands["start"] = offset
        shared.append(0)
        single.append("start")

    unread = (value for name, value in arrays.items() if name != "index")
    call = _Sample(
        shape,
        tuple(shared),
        spec,
        _result_dtype(spec, layout, dtype is not None, arguments),
        engine or _core.engines()[0],
        *outer_window(shape, global_shape, start),
        numbers=listed_numbers(numbers | layout.implied),
        arrays=tuple(operands),
        paired=tuple(paired.items()),
        single=tuple(single),
        check_default=dtype is None and any(isinstance(x, Array) for x in unread),
    )
    sharding = _named_sharding(out_sharding, shape)
    if traced:
        return draw_differentiably(call, sharding, arguments, keys, *operands.values())
    result: Array = run(call, sharding, keys, *operands.values())[0]
    return result
