"""The operators in `torch.ops.randjit`. They take plain tensors, and keys as four words.

They are registered key by key, because `torch.library.custom_op` gives a zero derivative in forward
mode and none under `torch.func`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C._dynamo import eval_frame

from . import _core
from ._torch_devices import current_stream, is_foreign

_ROUNDED_DTYPES = (torch.bfloat16, torch.float16)
_PLACE = "SymInt[] words, Tensor? keys, SymInt[]? global_shape, SymInt[]? start"
# `names` lists those of `numbers` and then of `tensors`, with commas between.
_FILL = (
    f"str spec, {_PLACE}, str names, Scalar[] numbers, Tensor[] tensors, str? engine, str? device"
)

library = torch.library.Library("randjit", "DEF")


def _view(tensor: Tensor, argument: str) -> _core.View:
    if tensor.layout != torch.strided:
        raise ValueError(f"{argument} is {tensor.layout} on {tensor.device}; it must be strided")
    if not tensor.is_cpu and (tensor.is_meta or is_foreign(tensor.device)):
        raise ValueError(f"{argument} is on {tensor.device}; it must be where the output is")
    if not tensor.untyped_storage().nbytes() and tensor.numel():
        raise ValueError(f"{argument} has had its storage freed; it must have memory")
    dtype = str(tensor.dtype).removeprefix("torch.")
    return _core.View(tensor.data_ptr(), dtype, tensor.shape, tensor.stride(), tensor.get_device())


def _on_cpu(value: Any) -> Any:
    return value.cpu() if isinstance(value, Tensor) else value


def _run(
    out: Tensor, spec: str, words: Sequence[int], keys: Tensor | None, arguments: dict[str, Any]
) -> None:
    if not out.is_cpu and is_foreign(out.device):
        values = torch.empty(out.shape, dtype=out.dtype, device="cpu")
        _run(values, spec, words, _on_cpu(keys), {n: _on_cpu(x) for n, x in arguments.items()})
        out.copy_(values)
        return
    keywords = {
        name: _view(value, name) if isinstance(value, Tensor) else value
        for name, value in arguments.items()
    }
    keywords.setdefault("threads", torch.get_num_threads())
    if out.is_cuda:
        keywords["cuda_stream"] = current_stream(out.device)
    key = tuple(words) if keys is None else _view(keys, "key")
    _core.fill(_view(out, "the tensor"), spec, key, keywords)


def _require_values(out: Tensor, operands: Mapping[str, Any]) -> None:
    """One meta operand sends the whole call to the kernel that writes nothing."""
    for name, value in operands.items():
        if isinstance(value, Tensor) and value.is_meta and not out.is_meta:
            raise ValueError(
                f"{name} is on the meta device, so it has no values; it must be on {out.device}"
            )


def named(names: str, numbers: Sequence[Any], tensors: Sequence[Tensor]) -> dict[str, Any]:
    return dict(zip(names.split(",") if names else (), (*numbers, *tensors), strict=True))


def _fill(out: Tensor, spec: str, words: Sequence[int], keys: Tensor | None, *rest: Any) -> None:
    global_shape, start, names, numbers, tensors, engine, device = rest
    if out.is_neg():
        out.copy_(_filled(out, spec, words, keys, *rest))
        return
    arguments = named(names, numbers, [tensor.resolve_neg() for tensor in tensors])
    arguments.update(global_shape=global_shape, start=start, engine=engine, device=device)
    torch.autograd.graph.increment_version(out)
    _run(out, spec, words, keys, arguments)


def _fake_fill(out: Tensor, spec: str, words: Any, keys: Tensor | None, *rest: Any) -> None:
    _require_values(out, {"key": keys, **named(*rest[2:5])})


def _filled(like: Tensor, *arguments: Any) -> Tensor:
    out = torch.empty_like(like)
    _fill(out, *arguments)
    return out


def _fake_filled(like: Tensor, *arguments: Any) -> Tensor:
    _fake_fill(like, *arguments)
    return torch.empty_like(like)


def _fake_dropout(x: Tensor, p: float, words: Any, keys: Tensor | None, *window: Any) -> Tensor:
    if not x.is_floating_point():
        raise ValueError(f"x has dtype {x.dtype}; it must hold floats")
    _require_values(x, {"key": keys})
    return torch.empty_like(x)


def _dropout(x: Tensor, p: float, words: Any, keys: Tensor | None, *window: Any) -> Tensor:
    if not 0 <= p <= 1:
        raise ValueError(f"p is {p}; it must be in [0, 1]")
    out = _fake_dropout(x, p, words, keys)
    arguments = {"x": x, "p": p, "global_shape": window[0], "start": window[1]}
    # Arithmetic in f64 would take most of a GPU's time.
    kept = "x / (1 - p)" if x.dtype == torch.float64 else "f32(x) * f32(1 / (1 - p))"
    _run(out, f"where(bernoulli(1 - p), {kept}, 0)", words, keys, arguments)
    return out


def _fake_round(x: Tensor, dtype: Any, words: Any, keys: Tensor | None, *window: Any) -> Tensor:
    if dtype not in _ROUNDED_DTYPES:
        raise ValueError(f"dtype is {dtype}; it must be torch.bfloat16 or torch.float16")
    _require_values(x, {"key": keys})
    return torch.empty_like(x, dtype=dtype)


def _round(x: Tensor, dtype: Any, words: Any, keys: Tensor | None, *window: Any) -> Tensor:
    out = _fake_round(x, dtype, words, keys)
    arguments = {"x": x, "global_shape": window[0], "start": window[1]}
    _run(out, "stochastic_round(x)", words, keys, arguments)
    return out


def untraced(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps Dynamo out of a kernel and what it calls. `disable` would slow every call."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(kernel.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return kernel


def _define(schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> Any:
    name = library.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    library.impl(name, untraced(kernel), "CompositeExplicitAutograd")
    torch.library.register_fake(f"randjit::{name}", fake, lib=library)
    return getattr(torch.ops.randjit, name).default


fill_ = _define(f"fill_(Tensor(a!) out, {_FILL}) -> ()", _fill, _fake_fill)
# PyTorch resolves negated views for other operators, but fails on one that returns nothing.
library.impl(fill_, torch.library.fallthrough_kernel, "Negative")
filled = _define(f"filled(Tensor like, {_FILL}) -> Tensor", _filled, _fake_filled)
dropout = _define(f"dropout(Tensor x, float p, {_PLACE}) -> Tensor", _dropout, _fake_dropout)
stochastic_round = _define(
    f"stochastic_round(Tensor x, ScalarType dtype, {_PLACE}) -> Tensor", _round, _fake_round
)
