"""What JAX has no public way to ask of its lowering. Other libraries' calls stay as they were."""

from __future__ import annotations

import functools
import hashlib
from typing import Any

import jax
from jax._src import custom_partitioning as partitioning
from jax._src.export import _export
from jax._src.interpreters.mlir import (
    _lowerings,
    _platform_specific_lowerings,
    lower_with_sharding_in_types,
)
from jax.experimental.custom_partitioning import SdyShardingRule
from jax.extend.core import Primitive, jaxpr_as_fun
from jax.extend.core.primitives import random_gamma_p
from jax.extend.mlir import ir
from jax.interpreters import mlir


def _lower(partition: Any, ctx: Any, /, *values: Any, **params: Any) -> Any:
    """JAX names a partitioned call by its callback's address, which no other process would find
    in the persistent cache."""
    module = ctx.module_context
    is_ours = params["partition"] is partition
    if is_ours and module.lowering_parameters.for_export:
        # A callback cannot be stored, so each device makes the whole and keeps its part.
        return mlir.lower_fun(jaxpr_as_fun(params["call"]), multiple_results=True)(ctx, *values)
    results = partitioning._custom_partitioning_lowering_rule(ctx, *values, **params)
    attributes = getattr(results[0].owner, "attributes", {}) if is_ours else {}
    if "sdy.sharding_rule" not in attributes:
        return results
    callbacks = partitioning._sharding_callbacks
    callback = callbacks[attributes["backend_config"].value.encode()]
    devices = getattr(module.axis_context, "device_assignment", ())
    facts = params["static_args"], ctx.avals_in, callback.mesh, devices, module.platforms
    name = "randjit " + hashlib.sha256(repr(facts).encode()).hexdigest()
    module.add_keepalive(callbacks.setdefault(name.encode(), callback))
    attributes["backend_config"] = ir.StringAttr.get(name)
    return results


def register(partition: Any, targets: set[str]) -> None:
    mlir.register_lowering(
        partitioning.custom_partitioning_p,
        lambda ctx, *values, **params: _lower(partition, ctx, *values, **params),
    )
    _export._CUSTOM_CALL_TARGETS_GUARANTEED_STABLE.update(targets)
    for target in targets:
        jax.ffi.register_ffi_target_as_batch_partitionable(target)


def replace_gamma(implementation: str, draw: Any) -> None:
    """JAX's own sampler would make several custom calls for each element, to split its key."""

    def lower(original: Any, ctx: Any, keys: Any, alpha: Any, **params: Any) -> Any:
        if ctx.avals_in[0].dtype._impl.name != implementation:
            return original(ctx, keys, alpha, **params)
        ours = mlir.lower_fun(lambda *x: draw(*x, params["log_space"]), multiple_results=False)
        values = ours(ctx, keys, alpha)
        if params.get("out_sharding") is None:
            return values
        return [lower_with_sharding_in_types(ctx, values[0], ctx.avals_out[0])]

    for platform, rules in {None: _lowerings, **_platform_specific_lowerings}.items():
        if random_gamma_p in rules:
            rule = functools.partial(lower, rules[random_gamma_p].rule)
            mlir.register_lowering(random_gamma_p, rule, platform=platform)


# A custom call that XLA may cut along the first `rank` axes, which all its arrays share. Unlike a
# partitioned call, it can stand inside a key implementation.
batch_call_p = Primitive("randjit_batch_call")
batch_call_p.multiple_results = True

batch_call_p.def_impl(lambda *values, call, rank: jaxpr_as_fun(call)(*values))


@batch_call_p.def_abstract_eval
def _batch_call_types(*avals: Any, call: Any, rank: int) -> Any:
    """On explicit mesh axes, the results' batch is divided as the operands' is."""
    divided = [aval.sharding for aval in avals if any(aval.sharding.spec[:rank])]
    if not divided:
        return call.out_avals
    sharding = divided[0].update(spec=jax.P(*divided[0].spec[:rank]))
    return [aval.update(sharding=sharding) for aval in call.out_avals]


def _lower_batch_call(ctx: Any, *values: Any, call: Any, rank: int) -> Any:
    results = mlir.lower_fun(jaxpr_as_fun(call), multiple_results=True)(ctx, *values)
    operation = results[0].owner
    if "call_target_name" not in operation.attributes:
        return results
    types = [[x.type for x in side] for side in (operation.operands, operation.results)]
    factors = [
        tuple(
            tuple(f"batch{n}" if n < rank else f"own{side}_{at}_{n}" for n in range(each.rank))
            for at, each in enumerate(listed)
        )
        for side, listed in enumerate(types)
    ]
    operation.attributes["sdy.sharding_rule"] = partitioning.sdy_sharding_rule_to_mlir(
        SdyShardingRule(*factors), *types
    )
    count = ir.StringAttr.get(str(rank))
    operation.attributes["mhlo.frontend_attributes"] = ir.DictAttr.get({"num_batch_dims": count})
    return results


mlir.register_lowering(batch_call_p, _lower_batch_call)
