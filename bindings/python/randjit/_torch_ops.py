"""The custom operators in `torch.ops.randjit`. They take plain tensors, and keys as four words."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.types import Number

from . import _core

_ROUNDED_DTYPES = (torch.bfloat16, torch.float16)


def _view(tensor: Tensor, argument: str) -> _core.View:
    if tensor.device.type not in ("cpu", "cuda") or tensor.layout != torch.strided:
        raise ValueError(
            f"{argument} is {tensor.layout} on {tensor.device}; it must be strided, on cpu or cuda"
        )
    dtype = str(tensor.dtype).removeprefix("torch.")
    return _core.View(tensor.data_ptr(), dtype, tensor.shape, tensor.stride(), tensor.get_device())


def _run(
    out: Tensor, spec: str, words: Sequence[int], keys: Tensor | None, arguments: dict[str, Any]
) -> None:
    keywords = {
        name: _view(value, name) if isinstance(value, Tensor) else value
        for name, value in arguments.items()
    }
    keywords.setdefault("threads", torch.get_num_threads())
    if out.is_cuda:
        keywords["cuda_stream"] = torch.cuda.current_stream(out.device).cuda_stream
    key = tuple(words) if keys is None else _view(keys, "key")
    _core.fill(_view(out, "the tensor"), spec, key, keywords)


@torch.library.custom_op("randjit::fill_", mutates_args=("out",))
def fill_(
    out: Tensor,
    spec: str,
    words: Sequence[int],
    keys: Tensor | None,
    global_shape: Sequence[int] | None,
    start: Sequence[int] | None,
    names: str,
    numbers: Sequence[Number],
    tensors: Sequence[Tensor],
    engine: str | None,
    device: str | None,
) -> None:
    """`names` lists those of `numbers` and then of `tensors`, with commas between."""
    arguments: dict[str, Any] = dict(
        zip(names.split(",") if names else (), (*numbers, *tensors), strict=True)
    )
    arguments.update(global_shape=global_shape, start=start, engine=engine, device=device)
    _run(out, spec, words, keys, arguments)


def _dropout_result(x: Tensor, p: float, *_: Any) -> Tensor:
    if not x.is_floating_point():
        raise ValueError(f"x has dtype {x.dtype}; it must hold floats")
    return torch.empty_like(x)


@torch.library.custom_op("randjit::dropout", mutates_args=())
def dropout(
    x: Tensor,
    p: float,
    words: Sequence[int],
    keys: Tensor | None,
    global_shape: Sequence[int] | None,
    start: Sequence[int] | None,
) -> Tensor:
    if not 0 <= p <= 1:
        raise ValueError(f"p is {p}; it must be in [0, 1]")
    out = _dropout_result(x, p)
    arguments = {"x": x, "p": p, "global_shape": global_shape, "start": start}
    _run(out, "where(bernoulli(1 - p), x / (1 - p), 0)", words, keys, arguments)
    return out


def _remember_mask(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, ctx.p, ctx.words, keys, *ctx.window = inputs
    ctx.save_for_backward(keys)


def _dropout_backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
    return dropout(gradient, ctx.p, ctx.words, *ctx.saved_tensors, *ctx.window), *[None] * 5


def _rounded_result(x: Tensor, dtype: torch.dtype, *_: Any) -> Tensor:
    if dtype not in _ROUNDED_DTYPES:
        raise ValueError(f"dtype is {dtype}; it must be torch.bfloat16 or torch.float16")
    return torch.empty_like(x, dtype=dtype)


@torch.library.custom_op("randjit::stochastic_round", mutates_args=())
def stochastic_round(
    x: Tensor,
    dtype: torch.dtype,
    words: Sequence[int],
    keys: Tensor | None,
    global_shape: Sequence[int] | None,
    start: Sequence[int] | None,
) -> Tensor:
    out = _rounded_result(x, dtype)
    arguments = {"x": x, "global_shape": global_shape, "start": start}
    _run(out, "stochastic_round(x)", words, keys, arguments)
    return out


def _rounding_backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
    """The expected result is the input, so the gradient passes through. Autograd widens it."""
    return gradient, *[None] * 5


dropout.register_fake(_dropout_result)
dropout.register_autograd(_dropout_backward, setup_context=_remember_mask)
stochastic_round.register_fake(_rounded_result)
stochastic_round.register_autograd(_rounding_backward)
