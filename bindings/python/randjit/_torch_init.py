"""Initialising every parameter of a module."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.distributed.tensor import DTensor

from ._keys import Key
from ._torch_fill import fill_

Rule = Callable[[str, nn.Module, Tensor], str | float | None]

# What torch.compile, activation checkpointing and the first FSDP add to a parameter's name.
_WRAPPERS = frozenset({"_orig_mod", "_checkpoint_wrapped_module", "_fsdp_wrapped_module"})
_RUNNING_STATISTICS = {"running_mean": 0, "running_var": 1, "num_batches_tracked": 0}


def default_rule(name: str, module: nn.Module, tensor: Tensor) -> str | float | None:
    """Embeddings are standard normal, and other matrices uniform within 1 / sqrt(fan_in).

    Biases are zero, and the scales of normalisations are one. Running statistics are reset.
    """
    attribute = name.rpartition(".")[2]
    if not isinstance(tensor, nn.Parameter):
        return _RUNNING_STATISTICS.get(attribute)
    if "bias" in attribute:
        return 0
    if isinstance(module, nn.Embedding | nn.EmbeddingBag):
        return "normal"
    if isinstance(module, nn.PReLU):
        return float(module.init)
    if tensor.ndim < 2 or isinstance(module, nn.LayerNorm | nn.RMSNorm):
        return 1 if attribute in ("weight", "scale", "gamma") else 0
    bound = max(tensor.shape[1:].numel(), 1) ** -0.5
    return f"uniform({-bound}, {bound})"


def _tensors(root: nn.Module, prefix: str) -> Iterator[tuple[str, nn.Module, Tensor]]:
    """Each parameter and buffer once, under its first name."""
    seen = set()
    for path, module in root.named_modules(prefix=prefix):
        own = (*module.named_parameters(path, False), *module.named_buffers(path, False))
        for name, tensor in own:
            if id(tensor) not in seen:
                seen.add(id(tensor))
                parts = (part for part in name.split(".") if part not in _WRAPPERS)
                yield ".".join(parts), module, tensor


def _materialize(tensor: Tensor, device: torch.device | str | None) -> None:
    """Gives a meta tensor memory. It stays the same object, so tied weights stay tied."""
    if device is None:
        device = tensor.device_mesh.device_type if isinstance(tensor, DTensor) else "cpu"
    real = torch.empty_like(tensor, device=device)
    if isinstance(tensor, nn.Parameter):
        real = nn.Parameter(real, tensor.requires_grad)
    vars(real).update(vars(tensor))
    torch.utils.swap_tensors(tensor, real)


def _zero_padding_row(weight: Tensor, row: int, key: Key) -> None:
    keep = torch.arange(weight.shape[0], device=weight.device).unsqueeze(1) != row
    fill_(weight, "where(keep, x, 0)", key, keep=keep, x=weight)


@torch.no_grad()
def init_(
    module: nn.Module,
    key: Key,
    rule: Rule = default_rule,
    *,
    device: torch.device | str | None = None,
    prefix: str = "",
) -> nn.Module:
    """Initialises a module, to the same bits however it is sharded, and returns it.

    Args:
        key: Each tensor is filled with `key.fold_in(name)`.
        rule: Takes a parameter's or a buffer's name, its module and itself. Gives an expression, a
            constant, or None to leave the tensor alone.
        device: Where meta tensors go. By default a DTensor's mesh, and otherwise the CPU.
        prefix: The module's name within the whole model, for one stage of a pipeline.
    """
    if not isinstance(key, Key):
        raise ValueError(f"key is {key!r}; it must be a Key, such as randjit.key(seed)")
    root = module.module if isinstance(module, nn.parallel.DistributedDataParallel) else module
    steps = [(*entry, rule(*entry)) for entry in _tensors(root, prefix)]
    for name, _, tensor, value in steps:
        if value is None and tensor.is_meta:
            raise ValueError(f"{name} is on the meta device, so the rule must give it a value")
    for name, owner, tensor, value in steps:
        if tensor.is_meta:
            _materialize(tensor, device)
        if isinstance(value, str):
            fill_(tensor, value, key.fold_in(name))
            if isinstance(owner, nn.Embedding | nn.EmbeddingBag) and owner.padding_idx is not None:
                _zero_padding_row(tensor, owner.padding_idx, key)
        elif value is not None:
            tensor.fill_(value)
    return module
