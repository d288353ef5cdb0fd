"""Keys as the operators take them, and the places where a Generator would repeat or drift."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch._C._functorch import TransformType, _add_batch_dim
from torch._functorch.pyfunctorch import retrieve_all_functorch_interpreters
from torch.fx._symbolic_trace import is_fx_symbolic_tracing
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from . import _core
from ._device_generator import DeviceGenerator
from ._keys import Generator, Key, call_guards, key_for_call, let_torch_load, next_key_guards
from ._torch_devices import current_stream, is_stream_capturing, working_device

TorchKey: TypeAlias = Key | Generator | DeviceGenerator | Tensor
# Four words, which count only if there is no tensor of them.
KeyOperands = tuple[tuple[int, ...], Tensor | None]

NO_WORDS = (0, 0, 0, 0)


def with_key(key: TorchKey, like: Tensor, call: Callable[[KeyOperands], Any]) -> Any:
    """Makes one call with the key, for an output on the device of `like`."""
    if isinstance(key, Key):
        return call((key._words, None))
    if isinstance(key, Tensor):
        return call((NO_WORDS, key))
    if isinstance(key, Generator):
        return _with_generator(key, like, call)
    if isinstance(key, DeviceGenerator):
        return _with_device_generator(key, like, call)
    with key_for_call(key) as words:
        return call((NO_WORDS, torch.from_numpy(np.array(words)).to(working_device(like.device))))


# Compiled code must come back here for each key.
@torch._disable_dynamo
def _with_generator(generator: Generator, like: Tensor, call: Callable[[KeyOperands], Any]) -> Any:
    _refuse_capture()
    _refuse_recording()
    batches = _batches_that_differ()
    with key_for_call(generator) as words:
        if not batches:
            return call((words, None))
        rows = np.array([key._words for key in Key(words).split(math.prod(batches.values()))])
        # Made outside the transforms, since an inner grad would wrap it before an outer vmap.
        with torch._C._DisableFuncTorch():
            keys = torch.from_numpy(rows.astype(np.uint32).reshape(*batches.values(), 4))
            keys = keys.to(working_device(like.device))
        for level in batches:
            keys = _add_batch_dim(keys, 0, level)
        return call((NO_WORDS, keys))


@torch._disable_dynamo
def _with_device_generator(
    generator: DeviceGenerator, like: Tensor, call: Callable[[KeyOperands], Any]
) -> Any:
    _refuse_recording()
    _refuse_recomputation()
    if _batches_that_differ():
        raise ValueError(
            "key is a DeviceGenerator under vmap with randomness='different'; it must be a"
            " Generator or a batch of words"
        )
    if like.is_meta:
        raise ValueError("key is a DeviceGenerator, and the tensor is meta; it must have memory")
    device = working_device(like.device)
    stream = {"cuda_stream": current_stream(device)}
    # The call gets a copy, since a backward pass reads it after the generator has moved on.
    with torch._C._DisableFuncTorch():
        words = torch.empty(4, dtype=torch.uint32, device=device)
        view = _core.View(words.data_ptr(), "u64", (2,), (1,), words.get_device())
    generator._state.next_key(view, stream)
    try:
        return call((NO_WORDS, words))
    except BaseException:
        generator._state.give_back(stream)
        raise


def _refuse_capture() -> None:
    if is_stream_capturing():
        raise ValueError(
            "key is a Generator under CUDA graph capture, which would record one key for every"
            " replay; it must be a randjit.DeviceGenerator, or an input tensor of a key's words"
        )


def _refuse_recording() -> None:
    if torch.jit.is_tracing():
        recorder = "torch.jit.trace"
    elif torch.compiler.is_exporting():
        recorder = "torch.export"
    elif get_proxy_mode() is not None or is_fx_symbolic_tracing():
        recorder = "FX tracing"
    else:
        return
    raise ValueError(
        f"key is a Generator under {recorder}, which would record one key for every run; it must"
        " be an input tensor that holds generator.next_key().words(), renewed before each run"
    )


def _callers() -> Iterator[tuple[str, CodeType]]:
    frame = inspect.currentframe()
    while frame is not None:
        yield frame.f_globals.get("__name__", ""), frame.f_code
        frame = frame.f_back


def is_recomputation() -> bool:
    if torch._C._current_graph_task_id() == -1:
        return False
    # Hooks and backward functions run once, and without gradients. Every kind of checkpointing
    # turns them on to run the forward again, though that code may turn them off around a fill.
    return torch.is_grad_enabled() or any(
        "checkpoint" in module and code.co_name in ("backward", "recompute_fn")
        for module, code in _callers()
    )


def _refuse_recomputation() -> None:
    if is_recomputation():
        raise ValueError(
            "key is a Generator in code that the backward pass runs again, as checkpoint does, so"
            " the gradient would be that of other draws; it must be a Key. Call"
            " generator.next_key() outside the checkpointed function, and pass the key in"
        )


def _batches_that_differ() -> dict[int, int]:
    """The level and size of each enclosing vmap whose rows draw separately, outermost first."""
    if not torch._C._are_functorch_transforms_active():
        return {}
    batches = {}
    for transform in retrieve_all_functorch_interpreters():
        if transform.key() != TransformType.Vmap:
            continue
        if transform.randomness() == "different":
            batches[transform.level()] = transform.batch_size()
        elif transform.randomness() == "error":
            raise ValueError(
                "key is a Generator under vmap with randomness='error'; it must be a Key or a"
                " batch of words, or randomness must be 'different' or 'same'"
            )
        elif any(code.co_name == "_chunked_vmap" for _, code in _callers()):
            raise ValueError(
                "key is a Generator under vmap with randomness='same' and a chunk_size, so each"
                " chunk would draw anew; it must be a Key"
            )
    return batches


let_torch_load()
call_guards.append(_refuse_recomputation)
next_key_guards.append(torch._disable_dynamo(_refuse_recording))
