"""The operators under `torch.vmap`: each row gets what a call on that row alone would give."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from . import _torch_ops as ops
from ._torch_devices import working_device


def _batch_first(tensor: Tensor, axis: int | None, size: int) -> Tensor:
    return tensor.expand(size, *tensor.shape) if axis is None else tensor.movedim(axis, 0)


def _rows(size: int, axes: Any, arguments: Any) -> Iterator[Any]:
    def pick(row: int, value: Any, axis: int | None) -> Any:
        return value if axis is None else value.select(axis, row)

    for row in range(size):
        yield tree_map(functools.partial(pick, row), arguments, axes)


def _call(operator: Any, size: int, axes: Sequence[Any], arguments: Sequence[Any]) -> Any:
    first, setting, words, keys, global_shape, start, *rest = arguments
    first = _batch_first(first, axes[0], size)
    has_arrays = any(isinstance(leaf, Tensor) for leaf in tree_leaves(rest))
    if size and (global_shape is not None or has_arrays):
        # Windows and arrays line up with one row's axes.
        results = [operator(*row) for row in _rows(size, tuple(axes), tuple(arguments))]
        return None if operator is ops.fill_ else torch.stack(results)
    if keys is None:
        keys = torch.tensor(words, dtype=torch.uint32, device=working_device(first.device))
    keys = _batch_first(keys, axes[3], size)
    return operator(first, setting, words, keys, global_shape, start, *rest)


def _new_tensor(operator: Any, info: Any, axes: Sequence[Any], *arguments: Any) -> tuple[Any, int]:
    return _call(operator, info.batch_size, axes, arguments), 0


def _in_place(info: Any, axes: Sequence[Any], *arguments: Any) -> tuple[None, None]:
    if axes[0] is None:
        raise ValueError(
            "tensor is shared by the rows of a vmap, whose draws differ; it must be batched, as"
            " torch.empty_like of a batched input is"
        )
    _call(ops.fill_, info.batch_size, axes, arguments)
    return None, None


def _folded(info: Any, axes: Sequence[Any], words: Tensor, data: Tensor) -> tuple[Any, int]:
    words, data = (
        _batch_first(x, axis, info.batch_size) for x, axis in zip((words, data), axes, strict=True)
    )
    while words.ndim - 1 < data.ndim:
        words = words.unsqueeze(1)
    while data.ndim < words.ndim - 1:
        data = data.unsqueeze(1)
    return ops.fold_in(words, data), 0


def _tokens(info: Any, axes: Sequence[Any], *arguments: Any) -> tuple[Any, int]:
    rows = _rows(info.batch_size, tuple(axes), arguments)
    return torch.stack([ops.sample_logits(*row) for row in rows]), 0


def register() -> None:
    torch.library.register_vmap(ops.fold_in, _folded, lib=ops.library)
    torch.library.register_vmap(ops.sample_logits, _tokens, lib=ops.library)
    torch.library.register_vmap(ops.fill_, _in_place, lib=ops.library)
    for operator in (ops.filled, ops.dropout, ops.stochastic_round):
        rule = functools.partial(_new_tensor, operator)
        torch.library.register_vmap(operator, rule, lib=ops.library)
