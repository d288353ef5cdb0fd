"""New tensors: differentiable draws, tokens, and the words of derived keys."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from . import _torch_ops as ops
from ._arrays import Shape, as_extents
from ._gradients import (
    DIRICHLET,
    DIRICHLET_RATES,
    derivative_spec,
    whitened,
)
from ._keys import Key
from ._torch_eager import is_eager
from ._torch_fill import as_operand, as_operands, as_window
from ._torch_keys import NO_WORDS, KeyOperands, TorchKey
from ._torch_layout import defaults, family_with_derivative, outline_of
from ._torch_seeds import with_key_or_pytorchs


class _Call(NamedTuple):
    """All of a draw but its tensors."""

    spec: str
    shape: Any
    dtype: torch.dtype
    device: torch.device
    words: tuple[int, ...]
    window: Any
    names: str
    numbers: Any
    engine: str | None

    def run(self, keys: Tensor | None, tensors: Any) -> Tensor:
        like = torch.empty((), dtype=self.dtype, device=self.device).expand(self.shape)
        params = self.names, self.numbers, [tensor.detach() for tensor in tensors]
        result: Tensor = ops.filled(
            like, self.spec, self.words, keys, *self.window, *params, self.engine, None
        )
        return result

    def tensor_names(self) -> list[str]:
        return self.names.split(",")[len(self.numbers or ()) :]


def _slope(call: _Call, name: str, keys: Tensor | None, tensors: Any) -> Tensor:
    dtype = torch.float64 if call.dtype == torch.float64 else torch.float32
    return _draw(
        _Call(derivative_spec(call.spec, name), call.shape, dtype, *call[3:]), keys, tensors
    )


def _coupling(call: _Call, family: str, keys: Tensor | None, tensors: Any) -> tuple[Tensor, Tensor]:
    """The draw again, and what its family's rule needs."""
    x = call.run(keys, tensors)
    x = x.to(torch.promote_types(x.dtype, torch.float32))
    if family == DIRICHLET:
        alpha = tensors[0].detach().double()
        listed = ops.split({"x": x, "alpha": alpha, "rest": alpha.sum(-1, keepdim=True) - alpha})
        return x, ops.filled(x, DIRICHLET_RATES, NO_WORDS, None, None, None, *listed, None, None)
    params = ops.named(call.names, call.numbers, [tensor.detach() for tensor in tensors])
    return x, whitened(torch, (x - params["mean"]).double(), params["cov"].double())


class _Draw(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(call: _Call, keys: Tensor | None, *tensors: Tensor) -> Tensor:
        return call.run(keys, tensors)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.call = inputs[0]
        ctx.save_for_backward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        call, (keys, *tensors) = ctx.call, ctx.saved_tensors
        results: list[Any] = [None, None]
        for name, tensor, is_wanted in zip(
            call.tensor_names(), tensors, ctx.needs_input_grad[2:], strict=True
        ):
            if not is_wanted:
                results.append(None)
                continue
            family = _family_of(call, name, tensors)
            if family is None:
                each = gradient * _slope(call, name, keys, tensors)
            elif name == "mean":
                each = gradient
            elif family == DIRICHLET:
                x, rates = _coupling(call, family, keys, tensors)
                each = rates * (gradient - (x * gradient).sum(-1, keepdim=True))
            else:
                outer = (
                    gradient[..., :, None] * _coupling(call, family, keys, tensors)[1][..., None, :]
                )
                each = (outer + outer.mT) / 4
            results.append(each.sum_to_size(tensor.shape).to(tensor.dtype))
        return tuple(results)


class _DrawInBothModes(_Draw):
    """The compiler refuses a Function that has a forward mode."""

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        _Draw.setup_context(ctx, inputs, output)
        ctx.save_for_forward(*inputs[1:])
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None) -> tuple[Any, ...]:
        return (
            (None,) * len(ctx.needs_input_grad)
            if gradient is None
            else _Draw.backward(ctx, gradient)
        )

    @staticmethod
    def jvp(ctx: Any, _call: None, _keys: None, *tangents: Tensor | None) -> Tensor:
        call, (keys, *tensors) = ctx.call, ctx.saved_tensors
        total = torch.zeros(call.shape, dtype=call.dtype, device=call.device)
        for name, tangent in zip(call.tensor_names(), tangents, strict=True):
            if tangent is None:
                continue
            family = _family_of(call, name, tensors)
            if family is None:
                tangent = tangent * _slope(call, name, keys, tensors)
            elif family == DIRICHLET:
                x, rates = _coupling(call, family, keys, tensors)
                tangent = rates * tangent - x * (rates * tangent).sum(-1, keepdim=True)
            elif name == "cov":
                white = _coupling(call, family, keys, tensors)[1]
                tangent = ((tangent + tangent.mT) * white[..., None, :]).sum(-1) / 4
            total = total + tangent
        return total.to(call.dtype)


def _family_of(call: _Call, name: str, tensors: Any) -> str | None:
    outline = outline_of(ops.named(call.names, call.numbers, tensors))
    family: str | None = family_with_derivative(call.spec, name, outline)
    return family


def _draw(call: _Call, keys: Tensor | None, tensors: Any) -> Tensor:
    is_compiling = torch.compiler.is_compiling()
    if is_compiling and not (torch.is_grad_enabled() and any(x.requires_grad for x in tensors)):
        # PyTorch 2.10 would inline `forward` here, but with a context as its first argument.
        return call.run(keys, tensors)
    result: Tensor = (_Draw if is_compiling else _DrawInBothModes).apply(call, keys, *tensors)
    return result


def sample(
    spec: str,
    key: TorchKey | None,
    shape: Shape | None = None,
    dtype: Any = None,
    *,
    engine: str | None = None,
    device: Any = None,
    global_shape: Any = None,
    start: Any = None,
    **params: Any,
) -> Tensor:
    """A new tensor with the values of `randjit.sample`, differentiable in its parameters.

    The backward pass draws again from the key, so nothing random is stored.

    Args:
        key: As for `fill_`. With None, one is drawn from PyTorch's generator.
        device: One of PyTorch's. By default that of the tensors that are given.
    """
    if device is None:
        given = [x.device for x in (*params.values(), key) if isinstance(x, Tensor)]
        device = [*(x for x in given if x.type != "cpu"), *given, None][0]
    like = torch.empty(0, device=device)
    operands = as_operands(params, like.device)
    outline = outline_of(operands)
    if shape is None or not isinstance(dtype, torch.dtype):
        batch = tuple(key.shape[:-1]) if isinstance(key, Tensor | np.ndarray) else ()
        dtype, known, follow = defaults(spec, outline, dtype, batch if shape is None else ())
        if shape is None:
            shape = torch.broadcast_shapes(known, *(operands[name].shape for name in follow))
    extents = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
    if not torch.compiler.is_compiling():
        extents = as_extents(shape, "shape")
    for name, value in operands.items():
        if isinstance(value, Tensor) and value.requires_grad and torch.is_grad_enabled():
            family_with_derivative(spec, name, outline)
    names, numbers, tensors = ops.split(operands)
    window = as_window(global_shape, start)

    def draw(words: KeyOperands) -> Tensor:
        call = _Call(spec, extents, dtype, like.device, words[0], window, names, numbers, engine)
        return _draw(call, words[1], tensors) if tensors else call.run(words[1], ())

    result: Tensor = with_key_or_pytorchs(key, like, draw)
    return result


def sample_logits(
    logits: Tensor,
    keys: TorchKey | None,
    temperature: float | Tensor = 1,
    top_k: int | Tensor = 0,
    top_p: float | Tensor = 1,
    min_p: float | Tensor = 0,
) -> Tensor:
    """`randjit.sample_logits`, on the current stream. `keys` may be None, as in `sample`."""
    given = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "min_p": min_p}
    settings = as_operands(given, logits.device)

    def draw(words: KeyOperands) -> Any:
        if is_eager() and type(logits) is Tensor and not logits.is_meta and not logits.is_neg():
            return ops.run_tokens(logits, *words, settings)
        return ops.sample_logits(logits.detach(), *words, *ops.split(settings))

    result: Tensor = with_key_or_pytorchs(keys, logits, draw)
    return result


def fold_in(words: Tensor | Key, data: Tensor | int) -> Tensor:
    """`Key.fold_in` on tensors, which a compiled graph can hold.

    The keys along the last axis of `words` broadcast with the integers in `data`. The result has
    the dtype of `words`, which may be int32 too.
    """
    if not isinstance(words, Tensor):
        device = data.device if isinstance(data, Tensor) else None
        words = torch.tensor(
            words._words if isinstance(words, Key) else words, dtype=torch.uint32, device=device
        )
    if isinstance(data, int):
        if not -(1 << 63) <= data < 1 << 64:
            raise ValueError(f"data is {data}; it must be an integer in [-2^63, 2^64)")
        signed = data - (1 << 64) if data >= 1 << 63 else data
        data = torch.full((), signed, dtype=torch.int64, device=words.device)
    result: Tensor = ops.fold_in(
        words, torch.as_tensor(as_operand("data", data, words.device), device=words.device)
    )
    return result
