"""Weights that a module computes from other tensors: parametrizations, and the older hooks.

The module initialised a plain weight, and the others were then derived from it.
"""

from __future__ import annotations

import contextlib
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributed.tensor import DTensor
from torch.nn.utils import parametrizations, parametrize
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm

# What a constructor calls to reparametrize a weight.
FUNCTIONS = frozenset({"weight_norm", "spectral_norm", "orthogonal", "register_parametrization"})

_POWER_ITERATIONS = 15


def legacy_hooks(module: nn.Module) -> list[Any]:
    hooks = module._forward_pre_hooks.values()
    return [hook for hook in hooks if isinstance(hook, WeightNorm | SpectralNorm)]


def refresh_legacy_weights(module: nn.Module) -> None:
    for hook in legacy_hooks(module):
        weight = _legacy_source(module, hook).detach()
        # A sharded weight waits for the forward pass, which computes it again in any case.
        if isinstance(hook, WeightNorm) and not isinstance(weight, DTensor):
            weight = hook.compute_weight(module)
        setattr(module, hook.name, weight)


def _legacy_source(module: nn.Module, hook: Any) -> Tensor:
    return getattr(module, hook.name + ("_v" if isinstance(hook, WeightNorm) else "_orig"))


def plain_weights(module: nn.Module) -> dict[str, Tensor]:
    """A tensor of the shape and dtype that each computed weight first had."""
    weights = {hook.name: _legacy_source(module, hook) for hook in legacy_hooks(module)}
    if parametrize.is_parametrized(module):
        for name, chain in module.parametrizations.items():
            weights[name] = chain.original if chain.is_tensor else chain[0](*_originals(chain))
    return weights


def _originals(chain: Any) -> list[Tensor]:
    if chain.is_tensor:
        return [chain.original]
    return [getattr(chain, f"original{number}") for number in range(chain.ntensors)]


def derive(module: nn.Module, weights: dict[str, Tensor]) -> None:
    """Sets what the weights are computed from, as registering their parametrizations did."""
    for hook in legacy_hooks(module):
        weight = weights[hook.name]
        _legacy_source(module, hook).copy_(weight)
        if isinstance(hook, WeightNorm):
            getattr(module, f"{hook.name}_g").copy_(torch.norm_except_dim(weight, 2, hook.dim))
            setattr(module, hook.name, hook.compute_weight(module))
        else:
            _unit_vectors(getattr(module, f"{hook.name}_u"), getattr(module, f"{hook.name}_v"))
            setattr(module, hook.name, _legacy_source(module, hook).data)
    if parametrize.is_parametrized(module):
        for name, chain in module.parametrizations.items():
            _register(chain, weights[name])


def _register(chain: Any, weight: Tensor) -> None:
    for number, each in enumerate(chain):
        if isinstance(each, parametrizations._SpectralNorm) and weight.ndim > 1:
            _unit_vectors(each._u, each._v)
            each._power_method(each._reshape_weight_to_matrix(weight), _POWER_ITERATIONS)
        inverse: Any = weight
        if hasattr(each, "right_inverse"):
            with contextlib.suppress(NotImplementedError):
                inverse = each.right_inverse(weight)
        if number == 0:
            values = [inverse] if chain.is_tensor else inverse
            for original, value in zip(_originals(chain), values, strict=True):
                original.copy_(value)
        if number + 1 < len(chain):
            weight = each(weight) if number else each(*_originals(chain))


def _unit_vectors(*vectors: Tensor) -> None:
    for vector in vectors:
        vector.copy_(nn.functional.normalize(vector.normal_(), dim=0))
