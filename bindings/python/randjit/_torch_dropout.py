"""Dropout and stochastic rounding, which change each element of a tensor by a draw of its own."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor

from . import _core
from . import _torch_ops as ops
from ._core import torch_view
from ._keys import Generator, Key
from ._torch_devices import current_stream
from ._torch_eager import is_eager, plain_key
from ._torch_fill import as_operand, fill_, require_one_key
from ._torch_keys import KeyOperands, TorchKey, with_key
from ._torch_seeds import generator_for, is_capturing, with_key_or_pytorchs, words_from
from ._torch_shards import local_boxes


def _elementwise(operator: Any, x: Tensor, setting: Any, key: KeyOperands, extra: Any) -> Tensor:
    if not isinstance(x, DTensor):
        plain: Tensor = operator(x, setting, *key, None, None, extra)
        return plain
    require_one_key(key)
    if extra is not None and extra.ndim != 0:
        raise ValueError(
            f"scale has shape {tuple(extra.shape)}; for a DTensor it must have no axes"
        )
    starts = [[part.start for part in whole] for _, whole in local_boxes(x)]
    if len(starts) > 1:
        raise ValueError(f"x has placements {x.placements}; its local shard must be one box")
    window = (x.shape, starts[0]) if starts else (None, None)
    local = operator(x.to_local(), setting, *key, *window, extra)
    return DTensor.from_local(local, x.device_mesh, x.placements, shape=x.shape, stride=x.stride())


def _drop_eagerly(x: Tensor, p: float, words: tuple[int, ...], view: Any) -> Tensor:
    out = torch.empty_like(x)
    keywords = {"x": view, "p": p, "threads": torch.get_num_threads()}
    if not x.is_cpu:
        keywords["cuda_stream"] = current_stream(x.device)
    _core.fill(torch_view(out), ops.dropout_spec(x), words, keywords)
    return out


class _EagerDropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, call: tuple[Any, ...]) -> Tensor:
        ctx.call = call[:2]
        return _drop_eagerly(x, *call)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        if torch.is_grad_enabled() or not is_eager() or (view := torch_view(gradient)) is None:
            return ops.dropout(gradient, *ctx.call, None, None, None, None), None
        p, words = ctx.call
        return _drop_eagerly(gradient, p, words, view), None


# `Function.apply` first looks for transforms, which `is_eager` has ruled out.
_apply_eagerly = super(torch.autograd.Function, _EagerDropout).apply


def _plain_words(key: Any, x: Tensor) -> tuple[int, ...] | None:
    """None, with nothing drawn, for a key that needs the long way."""
    if type(key) is Key:
        return key._words
    if not x.is_cpu and is_capturing(x.device):
        return None
    if key is None:
        return words_from(generator_for(x.device, None))
    state = plain_key(key) if type(key) is Generator else None
    return state and state.next_key()


def _drop(x: Tensor, p: Any, key: KeyOperands) -> Tensor:
    if isinstance(p, Tensor):
        return _elementwise(ops.dropout, x, 0.0, key, p)
    return _elementwise(ops.dropout, x, p, key, None)


def dropout(x: Tensor, p: float, key: TorchKey | None = None, training: bool = True) -> Tensor:
    """Zeroes each element with probability `p`, and divides the others by `1 - p`.

    With no key, one is drawn from PyTorch's generator. No mask is stored: the backward pass draws
    it again from the key.
    """
    if isinstance(p, Tensor) and p.requires_grad:
        raise ValueError("p requires a gradient, and dropout has none in p; it must be a number")
    if not training:
        return x
    if is_eager() and type(p) is float and 0 <= p <= 1 and (view := torch_view(x)) is not None:
        if x.is_floating_point() and (words := _plain_words(key, x)) is not None:
            return _apply_eagerly(x, (p, words, view))
    chance = as_operand("p", p, x.device)
    result: Tensor = with_key_or_pytorchs(key, x, lambda words: _drop(x, chance, words))
    return result


class Dropout(torch.nn.Dropout):
    """`torch.nn.Dropout` that stores no mask. Its keys come from PyTorch's generator."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__(p)

    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, training=self.training and self.p != 0)


def stochastic_round(
    x: Tensor,
    dtype: torch.dtype,
    key: TorchKey,
    scale: float | Tensor | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Rounds `x * scale`, taken as f32, up or down to a float of 16 or 8 bits, without bias.

    Args:
        dtype: bfloat16, float16, float8_e4m3fn or float8_e5m2. The last two saturate.
        scale: A number, or a tensor that broadcasts to `x`.
        out: Takes the result, which then has no derivative.
    """
    if isinstance(scale, Tensor) and scale.requires_grad and torch.is_grad_enabled():
        raise ValueError("scale requires a gradient, and there is none in it; it must be detached")
    if out is not None:
        ops.require_rounded(dtype)
        if (out.dtype, out.shape) != (dtype, x.shape):
            raise ValueError(
                f"out is {out.dtype} of shape {tuple(out.shape)}; it must be {dtype} of shape "
                f"{tuple(x.shape)}"
            )
        spec, params = ops.rounding(x, scale)
        return fill_(out, spec, key, **params)
    factor = None if scale is None else as_operand("scale", scale, x.device)
    if isinstance(factor, int | float):
        factor = torch.full((), factor, dtype=torch.float64, device=x.device)
    result: Tensor = with_key(
        key, x, lambda words: _elementwise(ops.stochastic_round, x, dtype, words, factor)
    )
    return result


Dropout.__module__ = "randjit.torch"
