"""The operators as users call them: with keys, keyword parameters and DTensors."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.distributed.tensor import DTensor

from . import _torch_autograd, _torch_recompute, _torch_vmap
from . import _torch_ops as ops
from ._arrays import as_extents
from ._torch_devices import working_device
from ._torch_keys import KeyOperands, TorchKey, with_key
from ._torch_shards import local_boxes
from ._windows import lay_out, outer_window

_Tensor = TypeVar("_Tensor", bound=Tensor)

_torch_autograd.register()
_torch_recompute.register()
_torch_vmap.register()


def _as_operand(name: str, value: Any, device: torch.device) -> Any:
    if isinstance(value, int | float):
        return value
    if isinstance(value, Tensor):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str) or value is None:
        raise ValueError(f"{name} is {value!r}; it must be a number or a tensor")
    if isinstance(value, np.ma.MaskedArray):
        raise ValueError(f"{name} is a masked array; it must be a plain one, as from filled()")
    array = np.array(value)
    if not torch.compiler.is_dynamo_compiling():
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return torch.from_numpy(array).to(working_device(device))


def _fill_plain(
    out: Tensor, spec: str, key: KeyOperands, window: Any, params: dict[str, Any], *settings: Any
) -> None:
    is_compiling = torch.compiler.is_compiling()
    if is_compiling and out.requires_grad and out.is_leaf:
        # The compiler traces a mutated input as a copy, which is no leaf.
        leaf, out = out, out.detach()
        params = {name: out if value is leaf else value for name, value in params.items()}
    numbers = {name: value for name, value in params.items() if not isinstance(value, Tensor)}
    tensors = {name: value for name, value in params.items() if isinstance(value, Tensor)}
    names = ",".join([*numbers, *tensors])
    arguments = spec, *key, *window, names, [*numbers.values()], [*tensors.values()], *settings
    if is_compiling or not (out.is_cpu or out.is_meta or out.is_cuda):
        # Inductor may move an earlier read of `out` past a custom operator that mutates it, and
        # lazy devices refuse one.
        values = ops.filled(out, *arguments)
        with torch.no_grad():
            out.copy_(values)
    else:
        ops.fill_(out, *arguments)


def _require_one_key(key: KeyOperands) -> None:
    if key[1] is not None and key[1].ndim != 1:
        raise ValueError(f"key has shape {tuple(key[1].shape)}; a DTensor takes a single key")


@torch.no_grad()
def _fill_shards(
    out: DTensor, spec: str, key: KeyOperands, window: Any, params: dict[str, Any], *settings: Any
) -> None:
    _require_one_key(key)
    global_shape, origin = outer_window(out.shape, *window)
    # Every rank checks the call, even one whose shard is empty.
    call = lay_out(spec, out.shape, str(out.dtype).removeprefix("torch."), params)
    layout = out.shape, out.device_mesh, out.placements
    for name, value in params.items():
        if isinstance(value, DTensor):
            if (value.shape, value.device_mesh, value.placements) != layout:
                raise ValueError(f"{name} is a DTensor; it must be sharded just as the output is")
    for local, whole in local_boxes(out):
        parts = params | call.implied
        for name, alignment in call.alignments.items():
            value = params[name]
            is_sharded = isinstance(value, DTensor)
            parts[name] = value.to_local()[local] if is_sharded else alignment.cut(value, whole)
        start = [first + part.start for first, part in zip(origin, whole, strict=True)]
        box = window if "index" in params else (global_shape, start)
        _fill_plain(out.to_local()[local], spec, key, box, parts, *settings)
    torch.autograd.graph.increment_version(out)


def fill_(
    tensor: _Tensor,
    spec: str,
    key: TorchKey,
    *,
    engine: str | None = None,
    device: str | None = None,
    global_shape: Any = None,
    start: Any = None,
    **params: Any,
) -> _Tensor:
    """Fills a tensor in place, on the current stream, and returns it.

    A DTensor gets its own part of the whole, with no communication. Like `torch.nn.init`, this is
    not recorded by autograd, so a parameter that needs a gradient is refused. `key` may be a tensor
    of `Key.words()` on the same device, which is read when the kernel runs. The other arguments are
    those of `randjit.fill`.
    """
    if not isinstance(tensor, Tensor):
        raise ValueError(f"tensor is a {type(tensor).__name__}; it must be a torch.Tensor")
    operands = {
        name: _as_operand(name, value, tensor.device)
        for name, value in params.items()
        if value is not None or name not in ("index", "threads")
    }
    window = [
        value if value is None or isinstance(value, tuple | list) else as_extents(value, name)
        for name, value in (("global_shape", global_shape), ("start", start))
    ]
    run: Any = _fill_plain
    if isinstance(tensor, DTensor):
        _torch_autograd.refuse_gradients(tensor, operands)
        run = _fill_shards
    with_key(key, tensor, lambda words: run(tensor, spec, words, window, operands, engine, device))
    return tensor


def _elementwise(operator: Any, x: Tensor, setting: Any, key: KeyOperands) -> Tensor:
    if not isinstance(x, DTensor):
        plain: Tensor = operator(x, setting, *key, None, None)
        return plain
    _require_one_key(key)
    starts = [[part.start for part in whole] for _, whole in local_boxes(x)]
    if len(starts) > 1:
        raise ValueError(f"x has placements {x.placements}; its local shard must be one box")
    window = (x.shape, starts[0]) if starts else (None, None)
    local = operator(x.to_local(), setting, *key, *window)
    return DTensor.from_local(local, x.device_mesh, x.placements, shape=x.shape, stride=x.stride())


def dropout(x: Tensor, p: float, key: TorchKey) -> Tensor:
    """Zeroes each element with probability `p`, and divides the others by `1 - p`.

    No mask is stored: the backward pass draws it again from the key.
    """
    if isinstance(p, Tensor) and p.requires_grad:
        raise ValueError("p requires a gradient, and dropout has none in p; it must be a number")
    result: Tensor = with_key(key, x, lambda words: _elementwise(ops.dropout, x, p, words))
    return result


def stochastic_round(x: Tensor, dtype: torch.dtype, key: TorchKey) -> Tensor:
    """Rounds f32 values up or down to bfloat16 or float16, so that their expectation is kept."""
    result: Tensor = with_key(
        key, x, lambda words: _elementwise(ops.stochastic_round, x, dtype, words)
    )
    return result
