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

_ROUNDED_DTYPES = (torch.bfloat16, torch.float16, torch.float8_e4m3fn, torch.float8_e5m2)
_PLACE = "SymInt[] words, Tensor? keys, SymInt[]? global_shape, SymInt[]? start"
# `names` lists those of `numbers` and then of `tensors`, with commas between.
_PARAMS = "str names, Scalar[]? numbers, Tensor[] tensors"
_FILL = f"str spec, {_PLACE}, {_PARAMS}, str? engine, str? device"

library = torch.library.Library("randjit", "DEF")


def _view(tensor: Tensor, argument: str) -> _core.View:
    if (plain := _core.torch_view(tensor)) is not None:
        return plain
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


def _keywords(arguments: Mapping[str, Any], out: Tensor) -> dict[str, Any]:
    keywords = {"threads": torch.get_num_threads(), **arguments}
    for name, value in arguments.items():
        if isinstance(value, Tensor):
            # PyTorch takes such a tensor as a number on any device.
            is_number = out.is_cuda and value.is_cpu and value.ndim == 0
            keywords[name] = value.item() if is_number else _view(value, name)
    if out.is_cuda:
        keywords["cuda_stream"] = current_stream(out.device)
    return keywords


def _key(words: Sequence[int], keys: Tensor | None) -> Any:
    return tuple(words) if keys is None else _view(keys, "key")


def run(
    out: Any, spec: str, words: Sequence[int], keys: Tensor | None, arguments: dict[str, Any]
) -> None:
    """Fills a tensor, or a tuple with one for each result."""
    if keys is None and _core.fill_small_tensor(out, spec, tuple(words), arguments):
        return
    outs = out if isinstance(out, tuple) else (out,)
    if not outs[0].is_cpu and is_foreign(outs[0].device):
        values = tuple(torch.empty(each.shape, dtype=each.dtype, device="cpu") for each in outs)
        run(values, spec, words, _on_cpu(keys), {n: _on_cpu(x) for n, x in arguments.items()})
        for each, filled in zip(outs, values, strict=True):
            each.copy_(filled)
        return
    views = [_view(each, "the tensor") for each in outs]
    target = views[0] if len(views) == 1 else tuple(views)
    _core.fill(target, spec, _key(words, keys), _keywords(arguments, outs[0]))


def _require_values(out: Tensor, operands: Mapping[str, Any]) -> None:
    """One meta operand sends the whole call to the kernel that writes nothing."""
    for name, value in operands.items():
        if isinstance(value, Tensor) and value.is_meta and not out.is_meta:
            raise ValueError(
                f"{name} is on the meta device, so it has no values; it must be on {out.device}"
            )


def _as_float_or_tensor(value: Any) -> Any:
    if isinstance(value, int) and float(value) == value:
        return float(value)
    return value if isinstance(value, float | Tensor) else torch.full((), value, dtype=torch.int64)


def split(params: Mapping[str, Any]) -> tuple[str, list[Any] | None, list[Tensor]]:
    """Parameters as the operators take them."""
    if torch.compiler.is_exporting() and any(isinstance(x, float) for x in params.values()):
        # A saved list holds one type of number, and is never empty.
        params = {name: _as_float_or_tensor(value) for name, value in params.items()}
    numbers = {name: value for name, value in params.items() if not isinstance(value, Tensor)}
    tensors = {name: value for name, value in params.items() if isinstance(value, Tensor)}
    return ",".join([*numbers, *tensors]), [*numbers.values()] or None, [*tensors.values()]


def named(names: str, numbers: Sequence[Any] | None, tensors: Sequence[Tensor]) -> dict[str, Any]:
    return dict(zip(names.split(",") if names else (), (*(numbers or ()), *tensors), strict=True))


def _fill(out: Tensor, spec: str, words: Sequence[int], keys: Tensor | None, *rest: Any) -> None:
    global_shape, start, names, numbers, tensors, engine, device = rest
    if out.is_neg():
        out.copy_(_filled(out, spec, words, keys, *rest))
        return
    arguments = named(names, numbers, [tensor.resolve_neg() for tensor in tensors])
    arguments.update(global_shape=global_shape, start=start, engine=engine, device=device)
    torch.autograd.graph.increment_version(out)
    run(out, spec, words, keys, arguments)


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


def dropout_spec(x: Tensor) -> str:
    if x.dtype is torch.float64:
        return "where(bernoulli(1 - p), x / (1 - p), 0)"
    # Arithmetic in f64 would take most of a GPU's time.
    return "where(bernoulli(1 - p), f32(x) * f32(1 / (1 - p)), 0)"


def _dropout(x: Tensor, p: float, words: Any, keys: Tensor | None, *rest: Any) -> Tensor:
    global_shape, start, changing_p = rest
    if not 0 <= p <= 1:
        raise ValueError(f"p is {p}; it must be in [0, 1]")
    out = _fake_dropout(x, p, words, keys)
    params = {"x": x, "p": p if changing_p is None else changing_p}
    run(out, dropout_spec(x), words, keys, {**params, "global_shape": global_shape, "start": start})
    return out


def require_rounded(dtype: torch.dtype) -> None:
    if dtype not in _ROUNDED_DTYPES:
        raise ValueError(
            f"dtype is {dtype}; it must be torch.bfloat16 or torch.float16, or torch.float8_e4m3fn"
            " or torch.float8_e5m2"
        )


def rounding(x: Tensor, scale: Any) -> tuple[str, dict[str, Any]]:
    if scale is None:
        return "stochastic_round(x)", {"x": x}
    return "stochastic_round(f32(x) * f32(scale))", {"x": x, "scale": scale}


def _fake_round(x: Tensor, dtype: Any, words: Any, keys: Tensor | None, *rest: Any) -> Tensor:
    require_rounded(dtype)
    _require_values(x, {"key": keys, "scale": rest[2]})
    return torch.empty_like(x, dtype=dtype)


def _round(x: Tensor, dtype: Any, words: Any, keys: Tensor | None, *rest: Any) -> Tensor:
    out = _fake_round(x, dtype, words, keys, *rest)
    spec, params = rounding(x, rest[2])
    run(out, spec, words, keys, {**params, "global_shape": rest[0], "start": rest[1]})
    return out


def _fake_fold_in(words: Tensor, data: Tensor) -> Tensor:
    if words.shape[-1:] != (4,) or words.dtype not in (torch.uint32, torch.int32):
        raise ValueError(
            f"words is {words.dtype} of shape {tuple(words.shape)}; its last axis must hold the "
            "four uint32 of a key's words()"
        )
    shape = torch.broadcast_shapes(words.shape[:-1], data.shape)
    return words.new_empty((*shape, 4))


def _fold_in(words: Tensor, data: Tensor) -> Tensor:
    if is_foreign(words.device):
        return _fold_in(words.cpu(), data.cpu()).to(words.device)
    out = _fake_fold_in(words, data)
    ids = data.expand(out.shape[:-1])
    _core.fold_in_each(
        _view(words, "words"),
        _view(ids, "data"),
        _view(out.view(torch.uint32), "out"),
        _keywords({}, out),
    )
    return out


def _fake_tokens(logits: Tensor, words: Any, keys: Tensor | None, *settings: Any) -> Tensor:
    _require_values(logits, {"keys": keys, **named(*settings)})
    return logits.new_empty(logits.shape[:1], dtype=torch.int64)


def run_tokens(
    logits: Tensor, words: Any, keys: Tensor | None, settings: Mapping[str, Any]
) -> Tensor:
    if is_foreign(logits.device):
        on_cpu = {name: _on_cpu(value) for name, value in settings.items()}
        return run_tokens(logits.cpu(), words, _on_cpu(keys), on_cpu).to(logits.device)
    out = logits.new_empty(logits.shape[:1], dtype=torch.int64)
    _core.sample_logits(
        _view(logits, "logits"), _key(words, keys), _view(out, "out"), _keywords(settings, out)
    )
    return out


def _tokens(logits: Tensor, words: Any, keys: Tensor | None, *settings: Any) -> Tensor:
    return run_tokens(logits, words, keys, named(*settings))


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
dropout = _define(
    f"dropout(Tensor x, float p, {_PLACE}, Tensor? changing_p) -> Tensor", _dropout, _fake_dropout
)
stochastic_round = _define(
    f"stochastic_round(Tensor x, ScalarType dtype, {_PLACE}, Tensor? scale) -> Tensor",
    _round,
    _fake_round,
)
fold_in = _define("fold_in(Tensor words, Tensor data) -> Tensor", _fold_in, _fake_fold_in)
sample_logits = _define(
    f"sample_logits(Tensor logits, SymInt[] words, Tensor? keys, {_PARAMS}) -> Tensor",
    _tokens,
    _fake_tokens,
)
