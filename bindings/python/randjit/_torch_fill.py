"""`fill_` as users call it: with keys, keyword parameters and DTensors."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.distributed.tensor import DTensor
from torch.fx.experimental.symbolic_shapes import has_static_value

from . import _torch_autograd, _torch_recompute, _torch_vmap
from . import _torch_ops as ops
from ._arrays import as_extents
from ._torch_devices import working_device
from ._torch_eager import fill_eagerly
from ._torch_keys import KeyOperands, TorchKey, with_key
from ._torch_layout import cuts
from ._torch_shards import local_boxes
from ._windows import outer_window

_Tensor = TypeVar("_Tensor", bound=Tensor)

_torch_autograd.register()
_torch_recompute.register()
_torch_vmap.register()


def as_operand(name: str, value: Any, device: torch.device) -> Any:
    if isinstance(value, float) and not has_static_value(value):
        # The compiler would build a number into an operator's call, and so compile for each.
        return torch.ones((), dtype=torch.float64, device=working_device(device)) * value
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


def as_operands(params: dict[str, Any], device: torch.device) -> dict[str, Any]:
    return {
        name: as_operand(name, value, device)
        for name, value in params.items()
        if value is not None or name not in ("index", "threads")
    }


def as_window(global_shape: Any, start: Any) -> list[Any]:
    return [
        value if value is None or isinstance(value, tuple | list) else as_extents(value, name)
        for name, value in (("global_shape", global_shape), ("start", start))
    ]


def _fill_plain(
    out: Tensor, spec: str, key: KeyOperands, window: Any, params: dict[str, Any], *settings: Any
) -> None:
    is_compiling = torch.compiler.is_compiling()
    if is_compiling and out.requires_grad and out.is_leaf:
        # The compiler traces a mutated input as a copy, which is no leaf.
        leaf, out = out, out.detach()
        params = {name: out if value is leaf else value for name, value in params.items()}
    arguments = spec, *key, *window, *ops.split(params), *settings
    if is_compiling or not (out.is_cpu or out.is_meta or out.is_cuda):
        # Inductor may move an earlier read of `out` past a custom operator that mutates it, and
        # lazy devices refuse one.
        values = ops.filled(out, *arguments)
        with torch.no_grad():
            out.copy_(values)
    else:
        ops.fill_(out, *arguments)


def require_one_key(key: KeyOperands) -> None:
    if key[1] is not None and key[1].ndim != 1:
        raise ValueError(f"key has shape {tuple(key[1].shape)}; a DTensor takes a single key")


@torch.no_grad()
def _fill_shards(
    out: DTensor, spec: str, key: KeyOperands, window: Any, params: dict[str, Any], *settings: Any
) -> None:
    require_one_key(key)
    global_shape, origin = outer_window(out.shape, *window)
    # Every rank checks the call, even one whose shard is empty.
    alignments, implied = cuts(spec, out, params)
    layout = out.shape, out.device_mesh, out.placements
    for name, value in params.items():
        if isinstance(value, DTensor):
            if (value.shape, value.device_mesh, value.placements) != layout:
                raise ValueError(f"{name} is a DTensor; it must be sharded just as the output is")
    for local, whole in local_boxes(out):
        parts = params | implied
        for name, alignment in alignments.items():
            value = params[name]
            is_sharded = isinstance(value, DTensor)
            parts[name] = value.to_local()[local] if is_sharded else alignment.cut(value, whole)
        start = [first + part.start for first, part in zip(origin, whole, strict=True)]
        box = window if "index" in params else (global_shape, start)
        _fill_plain(out.to_local()[local], spec, key, box, parts, *settings)
    if not torch.compiler.is_compiling():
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
    if engine is device is global_shape is start is None and fill_eagerly(
        tensor, spec, key, params
    ):
        return tensor
    if not isinstance(tensor, Tensor):
        raise ValueError(f"tensor is a {type(tensor).__name__}; it must be a torch.Tensor")
    operands = as_operands(params, tensor.device)
    window = as_window(global_shape, start)
    run: Any = _fill_plain
    if isinstance(tensor, DTensor):
        _torch_autograd.refuse_gradients(tensor, operands)
        run = _fill_shards
    with_key(key, tensor, lambda words: run(tensor, spec, words, window, operands, engine, device))
    return tensor
