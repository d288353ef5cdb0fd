"""The operators' derivatives, in reverse and forward mode and at each level of `torch.func`."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from . import _torch_ops as ops


def _has_tangent(tensor: Tensor) -> bool:
    # Compiled graphs enter forward mode without telling `forward_ad`, and there is only level 0.
    return torch._unpack_dual(tensor, 0).tangent is not None


def _below_autograd(operator: Any, keyset: Any, *arguments: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return operator.redispatch(keyset & torch._C._after_autograd_keyset, *arguments)


class _Elementwise(_SingleLevelFunction):
    """Serves one level of differentiation, as a built-in operator's autograd kernel does."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, keys: Tensor | None, call: tuple[Any, ...]) -> Any:
        operator, keyset, modes, ctx.setting, ctx.words, ctx.window = call
        ctx.save_for_backward(keys)
        ctx.save_for_forward(keys)
        # A Function turns both modes off, but the outer levels have yet to see this call.
        with torch.set_grad_enabled(modes[0]), forward_ad._set_fwd_grad_enabled(modes[1]):
            return _below_autograd(operator, keyset, x, ctx.setting, ctx.words, keys, *ctx.window)


class _Dropout(_Elementwise):
    """Dropout is linear and diagonal, so it is its own derivative in both modes."""

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        return _same_mask(ctx, gradient), None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: Any) -> Any:
        with forward_ad._set_fwd_grad_enabled(True):
            return _same_mask(ctx, tangent)


def _same_mask(ctx: Any, values: Tensor) -> Any:
    return ops.dropout(values, ctx.setting, ctx.words, *ctx.saved_tensors, *ctx.window)


class _Rounding(_Elementwise):
    """The expected result is the input, so derivatives pass through."""

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        return _scaled(ctx, gradient), None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: Any) -> Any:
        with forward_ad._set_fwd_grad_enabled(True):
            return _scaled(ctx, tangent).to(ctx.setting, copy=True)


def _scaled(ctx: Any, values: Tensor) -> Tensor:
    scale = ctx.window[2]
    return values if scale is None else values.float() * scale


def _differentiate(operator: Any, function: Any, keyset: Any, x: Tensor, *arguments: Any) -> Any:
    if not (x.requires_grad and torch.is_grad_enabled()) and not _has_tangent(x):
        return _below_autograd(operator, keyset, x, *arguments)
    setting, words, keys, *window = arguments
    modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
    with enable_single_level_autograd_function():
        return function.apply(x, keys, (operator, keyset, modes, setting, words, window))


def refuse_gradients(out: Tensor, params: Mapping[str, Any]) -> None:
    """A fill has no derivative. A leaf may be filled, even from itself, as by `torch.nn.init`."""
    if not torch.is_grad_enabled():
        return
    if out.requires_grad and not out.is_leaf:
        raise ValueError("tensor is part of an autograd graph; fill it under torch.no_grad()")
    for name, value in params.items():
        if isinstance(value, Tensor) and value.requires_grad and value is not out:
            raise _no_derivative(name, "requires a gradient")


def _no_derivative(name: str, need: str) -> ValueError:
    return ValueError(
        f"{name} {need}, and fill_ has no derivative; it must be detached. To differentiate a"
        " draw, use randjit.torch.sample"
    )


def _fill(operator: Any, keyset: Any, out: Tensor, *arguments: Any) -> Any:
    params = ops.named(*arguments[5:8])
    refuse_gradients(out, params)
    for name, value in (("tensor", out), *params.items()):
        if isinstance(value, Tensor) and _has_tangent(value):
            raise _no_derivative(name, "has a forward-mode tangent")
    if operator is ops.fill_ and torch._C._are_functorch_transforms_active():
        # The kernel sees only the innermost of torch.func's wrappers.
        torch.autograd.graph.increment_version(out)
    return _below_autograd(operator, keyset, out, *arguments)


def register() -> None:
    for operator, kernel, *extra in (
        (ops.dropout, _differentiate, _Dropout),
        (ops.stochastic_round, _differentiate, _Rounding),
        (ops.fill_, _fill),
        (ops.filled, _fill),
    ):
        bound = functools.partial(ops.untraced(kernel), operator, *extra)
        ops.library.impl(operator, bound, "Autograd", with_keyset=True)
