"""A model's modules and tensors, under the names that they have without wrappers."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributed.tensor import DTensor

from ._torch_reparametrized import legacy_hooks, refresh_legacy_weights

EMBEDDINGS = nn.Embedding | nn.EmbeddingBag


@dataclass(eq=False)
class Entry:
    """A parameter or buffer, its first name, and each module and attribute that holds it."""

    name: str
    tensor: Tensor
    slots: list[tuple[nn.Module, str]] = field(default_factory=list)

    def embeddings(self) -> list[Any]:
        """The embeddings whose table this is."""
        return [each for each, at in self.slots if isinstance(each, EMBEDDINGS) and at == "weight"]

    def is_pretrained(self) -> bool:
        """An embedding that starts frozen was given its table, and drew none."""
        return bool(self.embeddings()) and not self.tensor.requires_grad


def is_a(module: nn.Module, package: str, name: str) -> bool:
    """`isinstance` for a class whose package may not be imported."""
    return isinstance(module, getattr(sys.modules.get(package), name, ()))


def unwrap(module: nn.Module) -> nn.Module:
    if isinstance(module, nn.parallel.DistributedDataParallel | nn.DataParallel):
        return unwrap(module.module)
    for name in ("_orig_mod", "_checkpoint_wrapped_module"):
        if name in module._modules:
            return unwrap(module._modules[name])
    return module


def join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def children(module: nn.Module) -> dict[str, nn.Module]:
    return {name: unwrap(child) for name, child in module._modules.items() if child is not None}


def own_tensors(module: nn.Module) -> dict[str, Tensor]:
    slots = (*module._parameters.items(), *module._buffers.items())
    return {name: tensor for name, tensor in slots if tensor is not None}


def paths(root: nn.Module, prefix: str = "") -> dict[nn.Module, str]:
    """Each module's first name, parents first."""
    found: dict[nn.Module, str] = {}

    def visit(module: nn.Module, path: str) -> None:
        if module not in found:
            found[module] = path
            for name, child in children(module).items():
                visit(child, join(path, name))

    visit(unwrap(root), prefix)
    return found


def entries(modules: dict[nn.Module, str]) -> list[Entry]:
    found: dict[int, Entry] = {}
    for module, path in modules.items():
        tensors = own_tensors(module)
        if is_a(module, "torch.distributed.fsdp", "FullyShardedDataParallel") or any(
            getattr(each, "_fsdp_flattened", False) or getattr(each, "_is_flat_param", False)
            for each in tensors.values()
        ):
            raise ValueError(
                f"{path or 'module'} is wrapped in FullyShardedDataParallel, which flattens its"
                " parameters; it must be sharded with fully_shard, or initialised before wrapping"
            )
        for attribute, tensor in tensors.items():
            name = join(path, attribute)
            if nn.parameter.is_lazy(tensor):
                raise ValueError(f"{name} is lazy and has no shape; run the module once first")
            found.setdefault(id(tensor), Entry(name, tensor)).slots.append((module, attribute))
    return list(found.values())


@contextlib.contextmanager
def caches_renewed(modules: dict[nn.Module, str]) -> Iterator[None]:
    """Some modules keep references to their weights, or values computed from them."""
    recurrent = [module for module in modules if isinstance(module, nn.RNNBase)]
    for module in recurrent:
        module._flat_weight_refs = []
    for module in modules:
        for hook in legacy_hooks(module):
            setattr(module, hook.name, None)
    try:
        yield
    finally:
        for module in modules:
            refresh_legacy_weights(module)
        for module in recurrent:
            module._init_flat_weights()


def materialize(entry: Entry, device: torch.device | str | None) -> None:
    """Gives a meta tensor memory. It stays the same object, which an optimiser may hold."""
    tensor = entry.tensor
    if device is None:
        device = tensor.device_mesh.device_type if isinstance(tensor, DTensor) else "cpu"
    real = torch.empty_like(tensor, device=device)
    if isinstance(tensor, nn.Parameter):
        real = nn.Parameter(real, tensor.requires_grad)
        if type(real) is nn.Parameter:
            real.__class__ = type(tensor)
    for name, value in vars(tensor).items():
        vars(real).setdefault(name, value)
    try:
        torch.utils.swap_tensors(tensor, real)
    except RuntimeError:
        # A view or a graph still refers to it, so it is replaced, as `to_empty` would.
        entry.tensor = real
        for module, attribute in entry.slots:
            setattr(module, attribute, real)
