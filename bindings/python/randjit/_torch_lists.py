"""Filling many tensors in a few launches."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor

from . import _core
from . import _torch_ops as ops
from ._keys import Key
from ._torch_autograd import refuse_gradients
from ._torch_devices import current_stream
from ._torch_fill import as_operands, fill_
from ._torch_keys import KeyOperands, TorchKey, with_key
from ._torch_sample import fold_in
from ._torch_shards import local_boxes

Lists = list[list[Tensor]]


def _as_lists(tensors: Iterable[Any]) -> Lists:
    """A list for each result."""
    if isinstance(tensors, Tensor):
        raise ValueError("tensors is one tensor; it must be a list of them, or else use fill_")
    entries = list(tensors)
    if not entries or not isinstance(entries[0], list | tuple):
        return [entries]
    if len(lengths := {len(entry) for entry in entries}) > 1:
        raise ValueError(f"tensors has parts of lengths {sorted(lengths)}; they must have one")
    parts = entries if isinstance(entries[0], list) else zip(*entries, strict=True)
    return [list(part) for part in parts]


def _item(params: dict[str, Any], number: int) -> dict[str, Any]:
    return {name: x[number] if type(x) is list else x for name, x in params.items()}


def _refuse_gradients(lists: Lists, params: dict[str, Any]) -> None:
    if not torch.is_grad_enabled():
        return
    given = (x for value in params.values() for x in (value if type(value) is list else [value]))
    if any(getattr(x, "requires_grad", False) for x in given) or not all(
        getattr(out, "is_leaf", True) for outs in lists for out in outs
    ):
        for number, outs in enumerate(zip(*lists, strict=True)):
            inputs = _item(params, number).items()
            others = {name: x for name, x in inputs if not any(x is out for out in outs)}
            for out in outs:
                refuse_gradients(out, others)


def _fill_several(
    outs: tuple[Any, ...], spec: str, key: KeyOperands, params: dict[str, Any]
) -> None:
    first = outs[0]
    if not isinstance(first, DTensor):
        return ops.run(outs, spec, *key, params)
    layout = first.shape, first.device_mesh, first.placements
    for name, x in (*params.items(), *(("an output", out) for out in outs)):
        is_sharded_alike = (
            isinstance(x, DTensor) and (x.shape, x.device_mesh, x.placements) == layout
        )
        if isinstance(x, Tensor) and not is_sharded_alike and (x.ndim or isinstance(x, DTensor)):
            raise ValueError(f"{name} must be a number, or be sharded just as the first output is")
    for local, whole in local_boxes(first):
        parts = {n: x.to_local()[local] if isinstance(x, DTensor) else x for n, x in params.items()}
        parts.update(global_shape=first.shape, start=[part.start for part in whole])
        ops.run(tuple(out.to_local()[local] for out in outs), spec, *key, parts)


@torch.no_grad()
def _one_by_one(
    lists: Lists, spec: str, key: KeyOperands, params: dict[str, Any], engine: Any
) -> None:
    for number, outs in enumerate(zip(*lists, strict=True)):
        own = Key(key[0]).fold_in(number) if key[1] is None else fold_in(key[1], number)
        if len(outs) == 1:
            fill_(outs[0], spec, own, engine=engine, **_item(params, number))
            continue
        operands = {**as_operands(_item(params, number), outs[0].device), "engine": engine}
        words = (own._words, None) if isinstance(own, Key) else (key[0], own)
        _fill_several(outs, spec, words, operands)


def _fill(lists: Lists, spec: str, key: KeyOperands, params: dict[str, Any], engine: Any) -> None:
    device = lists[0][0].device
    keywords = {
        "engine": engine,
        "threads": torch.get_num_threads(),
        "cuda_stream": current_stream(device),
    }
    source = key[0] if key[1] is None else _core.torch_view(key[1])

    def allocate(count: int) -> Tensor:
        return torch.empty(count, dtype=torch.uint8, device=device)

    is_watched = torch._C._len_torch_dispatch_stack() or torch._C._are_functorch_transforms_active()
    if (
        is_watched
        or source is None
        or not _core.fill_plain_list(lists, spec, source, params, keywords, allocate)
    ):
        _one_by_one(lists, spec, key, params, engine)


@torch._disable_dynamo
def foreach_fill_(
    tensors: Iterable[Any], spec: str, key: TorchKey, *, engine: str | None = None, **params: Any
) -> None:
    """Does `fill_(tensors[i], spec, key.fold_in(i), ...)` for each i, in a few launches.

    Args:
        tensors: For an expression with several results, a list for each result, as in
            `(weights, means)`, or a tuple for each item, as from `zip(weights, means)`.
        **params: A list or a tuple gives each item its own number or tensor. A parameter may be
            one of the item's outputs.
    """
    lists = _as_lists(tensors)
    count = len(lists[0])
    for name, value in params.items():
        if isinstance(value, list | tuple):
            if len(value) != count:
                raise ValueError(
                    f"{name} has {len(value)} entries; it must have one for each tensor, {count}"
                )
            params[name] = list(value)
    if count == 0:
        return
    for kind in {kind for outs in lists for kind in map(type, outs)}:
        if not issubclass(kind, Tensor):
            raise ValueError(f"tensors holds a {kind.__name__}; it must hold torch.Tensors")
    _refuse_gradients(lists, params)
    for outs in lists:
        torch.autograd.graph.increment_version(outs)
    with_key(key, lists[0][0], lambda words: _fill(lists, spec, words, params, engine))
