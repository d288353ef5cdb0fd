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

from . import _core
from ._windows import Alignment

for _name, _platform, _stages in _core.xla_handlers():
    jax.ffi.register_ffi_target(_name, _stages, platform=_platform)

# For each axis of a result, the mesh axes that divide it.
Division = list[tuple[str, ...]]


@dataclasses.dataclass(frozen=True)
class BlockwiseCall:
    """The static part of a call. The first `shared[n]` axes of operand n broadcast to `shape`."""

    shape: tuple[int, ...]
    shared: tuple[int, ...]
    # JAX cannot lower a partitioned call inside a key implementation.
    partitioned: bool = dataclasses.field(default=True, kw_only=True)

    def block(self, shape: tuple[int, ...], shard: Array | None, *operands: Array) -> list[Array]:
        """The results' block of `shape`. `shard` counts the blocks before it on each axis."""
        raise NotImplementedError

    def batched(self, size: int) -> Self:
        shared = tuple(count + 1 for count in self.shared)
        return dataclasses.replace(self, shape=(size, *self.shape), shared=shared)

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
    if PartitionSpec.UNCONSTRAINED in sharding.spec:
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
        if sharding is None:
            results = (_partitioned if call.partitioned else _whole)(call, *operands)
        else:
            results = _on_mesh(call, sharding, *operands)
        return _vary_like(results, operands)

    @unbatched.def_vmap
    def _(size: int, are_batched: list[bool], *operands: Array) -> Any:
        stacked = [x if flag else x[None] for x, flag in zip(operands, are_batched, strict=True)]
        wider = sharding and NamedSharding(sharding.mesh, PartitionSpec(None, *sharding.spec))
        results = run(call.batched(size), wider, *stacked)
        return results, [True] * len(results)

    results: list[Array] = unbatched(*operands)
    return results
