"""Keeps a compiled backward pass from reading a tensor that the forward pass has since filled.

PyTorch's partitioner may save a graph's input and recompute `b * 2` from it, even though the graph
overwrites `b`. So what has been computed from a tensor is marked to be saved when it is filled.
"""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.proxy_tensor import ProxyTorchDispatchMode, get_proxy_slot
from torch.utils.checkpoint import CheckpointPolicy

from . import _torch_ops as ops


def _is_view(node: Node) -> bool:
    if node.target is operator.getitem:
        return _is_view(node.args[0])
    return bool(getattr(node.target, "is_view", False))


def _save_what_was_read(node: Node) -> None:
    for user in node.users:
        if _is_view(user):
            _save_what_was_read(user)
        elif isinstance(user.meta.get("val"), torch.Tensor | tuple | list):
            user.meta["recompute"] = CheckpointPolicy.MUST_SAVE


def _trace_fill(mode: Any, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
    slot = get_proxy_slot(args[0], mode.tracer, None)
    if slot is not None:
        node = slot.proxy.node
        while _is_view(node):
            node = node.args[0]
        if node.op == "placeholder":
            _save_what_was_read(node)
    return mode.__torch_dispatch__(func, types, args, kwargs)


def register() -> None:
    torch.library.register_torch_dispatch(
        ops.filled, ProxyTorchDispatchMode, _trace_fill, lib=ops.library
    )
