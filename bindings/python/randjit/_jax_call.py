"""Custom calls that JAX can batch and XLA can shard, since each block of a result stands alone."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_batching import custom_vmap
from jax.experimental.custom_partitioning import SdyShardingRule, custom_partitioning
from jax.sharding import NamedSharding, PartitionSpec

from . import _core, _jax_lowering
from ._windows import Alignment

for _name, _platform, _stages in _core.xla_handlers():
    jax.ffi.register_ffi_target(_name, _stages, platform=_platform)

# For each axis of a result, the mesh axes that divide it.
Division = list[tuple[str, ...]]
_OPEN = PartitionSpec.UNCONSTRAINED


@dataclasses.dataclass(frozen=True)
class BlockwiseCall:
    """The static part of a call. The first `shared[n]` axes of operand n broadcast to `shape`."""

    shape: tuple[int, ...]
    shared: tuple[int, ...]
    # JAX cannot lower a partitioned call inside a key implementation.
    partitioned: bool = dataclasses.field(default=True, kw_only=True)
    # On so many leading axes each place has keys of its own, as under vmap.
    batch_rank: int = dataclasses.field(default=0, kw_only=True)

    def block(self, shape: tuple[int, ...], shard: Array | None, *operands: Array) -> list[Array]:
        """The results' block of `shape`. `shard` counts the blocks before it on each axis."""
        raise NotImplementedError

    def batched(self, size: int) -> Self:
        shared = tuple(count + 1 for count in self.shared)
        return dataclasses.replace(
            self, shape=(size, *self.shape), shared=shared, batch_rank=self.batch_rank + 1
        )

    def alignments(self, operands: Sequence[Any]) -> list[Alignment]:
        pairs = zip(operands, self.shared, strict=True)
        return [Alignment(operand.shape, shared) for operand, shared in pairs]


def _division(spec: PartitionSpec, rank: int) -> Division:
    entries = (*spec, *[None] * (rank - len(spec)))
    return [(names,) if isinstance(names, str) else tuple(names or ()) for names in entries]


def _parts(mesh: Any, names: tuple[str, ...]) -> int:
    return math.prod(mesh.shape[name] for name in names)


def require_even_division(shape: tuple[int, ...], sharding: NamedSharding) -> None:
    if len(sharding.spec) > len(shape):
        raise ValueError(
            f"out_sharding is {sharding.spec}; it must have at most the axes of shape {shape}"
        )
    if _OPEN in sharding.spec:
        raise ValueError(f"out_sharding is {sharding.spec}; each entry must be mesh axes or None")
    manual = set(jax.sharding.get_abstract_mesh().manual_axes)
    for axis, names in enumerate(_division(sharding.spec, len(shape))):
        if manual.intersection(names):
            raise ValueError(
                f"out_sharding is {sharding.spec}; it must leave out the axes of the enclosing "
                f"shard_map, {sorted(manual)}. For a device's part, give global_shape and start"
            )
        if shape[axis] % (parts := _parts(sharding.mesh, names)):
            raise ValueError(
                f"out_sharding is {sharding.spec}, which cuts axis {axis} of shape {shape} into "
                f"{parts} parts; it must divide the shape evenly"
            )


def _operand_specs(call: BlockwiseCall, division: Division, operands: Any) -> list[PartitionSpec]:
    return [
        PartitionSpec(*(division[axis] if part.follows(axis) else None for axis in range(shared)))
        for part, shared in zip(call.alignments(operands), call.shared, strict=True)
    ]


def _one_shard(call: BlockwiseCall, mesh: Any, division: Division) -> Callable[..., list[Array]]:
    pairs = zip(call.shape, division, strict=True)
    shape = tuple(extent // _parts(mesh, names) for extent, names in pairs)

    def run(*operands: Array) -> list[Array]:
        if shape == call.shape:
            return call.block(shape, None, *operands)
        shard = [jax.lax.axis_index(names) if names else 0 for names in division]
        return call.block(shape, jnp.array(shard, jnp.int32), *operands)

    return run


def _partition(call: BlockwiseCall, mesh: Any, operands: Any, results: Any) -> Any:
    spec = getattr(results[0].sharding, "spec", PartitionSpec())
    # Where the parts would be unequal, each device makes the whole axis and XLA cuts it.
    division = [
        names if extent % _parts(mesh, names) == 0 else ()
        for extent, names in zip(call.shape, _division(spec, len(call.shape)), strict=True)
    ]
    return (
        mesh,
        _one_shard(call, mesh, division),
        [NamedSharding(mesh, PartitionSpec(*division))] * len(results),
        tuple(NamedSharding(mesh, spec) for spec in _operand_specs(call, division, operands)),
    )


def _sharding_rule(call: BlockwiseCall, mesh: Any, operands: Any, results: Any) -> Any:
    def factors(number: int, part: Alignment) -> tuple[str, ...]:
        axes = range(len(part.shape))
        return tuple(f"axis{n}" if part.follows(n) else f"own{number}_{n}" for n in axes)

    result = tuple(f"axis{n}" for n in range(len(call.shape)))
    inputs = tuple(factors(*entry) for entry in enumerate(call.alignments(operands)))
    return SdyShardingRule(inputs, (result,) * len(results))


def _whole(call: BlockwiseCall, *operands: Array) -> list[Array]:
    return call.block(call.shape, None, *operands)


_partitioned: Any = custom_partitioning(_whole, static_argnums=(0,))
_partitioned.def_partition(_partition, sharding_rule=_sharding_rule)
_jax_lowering.register(_partition, {name for name, _, _ in _core.xla_handlers()})


def _on_mesh(call: BlockwiseCall, sharding: NamedSharding, *operands: Array) -> Any:
    mesh = sharding.mesh
    division = _division(sharding.spec, len(call.shape))
    specs = _operand_specs(call, division, operands)
    if mesh.explicit_axes:
        operands = jax.reshard(operands, tuple(NamedSharding(mesh, spec) for spec in specs))
    return jax.shard_map(
        _one_shard(call, mesh, division),
        mesh=mesh,
        in_specs=tuple(specs),
        out_specs=sharding.spec,
        check_vma=False,
    )(*operands)


def _by_batch(call: BlockwiseCall, *operands: Array) -> Any:
    rank = call.batch_rank
    if rank == 0 or jax.device_count() == 1:
        return _whole(call, *operands)
    wide = [jnp.broadcast_to(x, call.shape[:rank] + x.shape[rank:]) for x in operands]
    traced = jax.make_jaxpr(functools.partial(_whole, call))(*wide)
    return _jax_lowering.batch_call_p.bind(*wide, call=traced, rank=rank)


def _with_operands_axes(call: BlockwiseCall, sharding: Any, operands: Sequence[Array]) -> Any:
    """`sharding` leaves the axes of vmaps open. On explicit axes those follow the operands."""
    spec = [_OPEN] * len(call.shape)
    if sharding:
        given = _division(sharding.spec, len(spec) - call.batch_rank)
        spec[call.batch_rank :] = [names or None for names in given]
    mesh = sharding and sharding.mesh
    for operand, part in zip(operands, call.alignments(operands), strict=True):
        own = jax.typeof(operand).sharding
        for axis, names in enumerate(own.spec):
            if names and part.follows(axis) and spec[axis] is _OPEN:
                spec[axis], mesh = names, mesh or own.mesh
    if mesh and mesh.explicit_axes:
        spec = [None if entry is _OPEN else entry for entry in spec]
    return mesh and NamedSharding(mesh, PartitionSpec(*spec))


def _varying(array: Array) -> frozenset[Any]:
    """The axes of an enclosing `shard_map` along which devices may hold different values."""
    return frozenset(jax.typeof(array).manual_axis_type.varying)


def _vary_like(results: list[Array], operands: Sequence[Array]) -> list[Array]:
    """JAX takes a custom call's result as the same on all devices, and sums gradients to match."""
    axes = frozenset[Any]().union(*map(_varying, operands))
    return [jax.lax.pcast(x, tuple(sorted(axes - _varying(x))), to="varying") for x in results]


@functools.partial(jax.jit, static_argnums=(0, 1), inline=True)
def run(call: BlockwiseCall, sharding: NamedSharding | None, *operands: Array) -> list[Array]:
    """The call's results, sharded as given or else as the compiler chooses."""

    @custom_vmap
    def unbatched(*operands: Array) -> Any:
        if not call.partitioned:
            return _vary_like(_by_batch(call, *operands), operands)
        wanted = _with_operands_axes(call, sharding, operands)
        if wanted is None:
            results = _partitioned(call, *operands)
        elif _OPEN in wanted.spec:
            results = jax.lax.with_sharding_constraint(_partitioned(call, *operands), wanted)
        else:
            results = _on_mesh(call, wanted, *operands)
        return _vary_like(results, operands)

    @unbatched.def_vmap
    def _(size: int, are_batched: list[bool], *operands: Array) -> Any:
        stacked = [x if flag else x[None] for x, flag in zip(operands, are_batched, strict=True)]
        results = run(call.batched(size), sharding, *stacked)
        return results, [True] * len(results)

    results: list[Array] = unbatched(*operands)
    return results
