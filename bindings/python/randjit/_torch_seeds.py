"""Keys from PyTorch's own generators, so that seeding or restoring those decides our draws."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from ._keys import key
from ._torch_devices import is_foreign, working_device
from ._torch_keys import NO_WORDS, KeyOperands, TorchKey, with_key

_CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
_CUDA = torch._C.DispatchKeySet(torch._C.DispatchKey.CUDA)
# Taken before `mode` can put others in their place.
_RANDOM = {
    name: torch.library.get_kernel("aten::random_.from", name)
    for name in ("CPU", "CUDA")
    if torch._C._dispatch_has_kernel_for_dispatch_key("aten::random_.from", name)
}


class _Spare(threading.local):
    def __init__(self) -> None:
        # Made from NumPy's memory, so that no mode or default device has a say.
        with torch.inference_mode(False), torch._C._DisableFuncTorch():
            self.words = torch.from_numpy(np.empty(4, np.int64))


_SPARE = _Spare()


def is_capturing(device: torch.device) -> bool:
    return (
        device.type == "cuda"
        and not is_foreign(device)
        and torch.cuda.is_current_stream_capturing()
    )


def generator_for(device: torch.device, given: torch.Generator | None) -> torch.Generator:
    """The CPU's serves every device, unless a GPU's has been given a seed of its own."""
    if given is not None:
        return given
    if device.type == "cuda":
        own = torch.cuda.default_generators[device.index]
        if own.initial_seed() != torch.default_generator.initial_seed():
            return own
    return torch.default_generator


def words_from(generator: torch.Generator) -> tuple[int, ...]:
    if generator is not torch.default_generator and generator.device.type != "cpu":
        offset = generator.get_offset()
        generator.set_offset(offset + 4)
        return key(generator.initial_seed()).fold_in(int(offset))._words
    words = _SPARE.words
    _RANDOM["CPU"].call_boxed(_CPU, words, 0, 1 << 32, generator=generator)
    return tuple(words.tolist())


def next_key(device: torch.device, given: torch.Generator | None = None) -> KeyOperands:
    if not is_capturing(device):
        return words_from(generator_for(device, given)), None
    # Only the GPU's generator moves on with each replay.
    words = torch.empty(4, dtype=torch.int32, device=device)
    _RANDOM["CUDA"].call_boxed(_CUDA, words, -(1 << 31), 1 << 31, generator=given)
    return NO_WORDS, words


def with_key_or_pytorchs(
    key: TorchKey | None, like: Tensor, call: Callable[[KeyOperands], Any]
) -> Any:
    if key is not None:
        return with_key(key, like, call)
    if not _is_traced():
        return call(next_key(like.device))
    # The compiler and the transforms know what to do with these operators.
    words = torch.randint(0, 1 << 32, (4,), device=working_device(like.device))
    return call((NO_WORDS, words.to(torch.int32)))


def _is_traced() -> bool:
    return bool(
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch.jit.is_tracing()
        or (torch._C._is_torch_function_mode_enabled() and get_proxy_mode())
    )
