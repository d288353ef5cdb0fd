"""Puts our kernels in the place of PyTorch's random ones. No other operator is touched."""

from __future__ import annotations

import functools
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch._inductor import config as inductor

from ._torch_aten import KERNELS
from ._torch_keys import KeyOperands, is_recomputation
from ._torch_ops import untraced
from ._torch_seeds import generator_for, is_capturing, next_key, words_from

# Far more than the draws of one step.
_MOST_REMEMBERED = 1 << 16


class OperatorError(ValueError, RuntimeError):
    """A script that catches PyTorch's error catches this too."""


def _may_be_recomputed() -> bool:
    """One kind of checkpoint runs inside a Function, and the other under hooks."""
    in_function = not torch._C._is_fwd_grad_enabled() and not torch.is_inference_mode_enabled()
    return in_function or torch._C._autograd._top_saved_tensors_default_hooks(False) is not None


class _Switch:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._library: Any = None
        self._inductor_fell_back = False
        # The keys that we drew under a checkpoint. Its backward pass may run on either side of the
        # block's end, and must draw as its forward pass did.
        self._checkpointed: dict[tuple[int, ...], None] = {}

    def enter(self) -> None:
        with self._lock:
            self._library = self._library or self._replace_kernels()
            if self._depth == 0:
                # Otherwise compiled code would draw with Inductor's own generator.
                self._inductor_fell_back, inductor.fallback_random = inductor.fallback_random, True
            self._depth += 1

    def leave(self) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth != 0:
                return
            inductor.fallback_random = self._inductor_fell_back
            if not self._checkpointed:
                self._library.reset()
                self._library = None

    @functools.cached_property
    def _kernels(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            (
                name,
                backend,
                self._either(kernel, torch.library.get_kernel(f"aten::{name}", backend)),
            )
            for backend in (("CPU", "CUDA") if torch.backends.cuda.is_built() else ("CPU",))
            for name, kernel in KERNELS.items()
        ]

    def _replace_kernels(self) -> Any:
        kernels = self._kernels
        # `torch.library.Library` would take a millisecond over its own records.
        library = torch._C._dispatch_library("IMPL", "aten", "", __file__, 0)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for name, backend, kernel in kernels:
                library.impl(name, backend, kernel, True)
        return library

    def _either(self, ours: Callable[..., Any], original: Any) -> Callable[..., Any]:
        def kernel(keyset: Any, *arguments: Any, **keywords: Any) -> Any:
            given, named = [*arguments], {**keywords}
            is_last = type(given[-1]) is torch.Generator
            generator = given.pop() if is_last else named.pop("generator", None)
            tensor = named.get("out", given[0] if isinstance(given[0], torch.Tensor) else given[-1])
            key = self._key(tensor.device, generator)
            if key is None:
                return original.call_boxed(keyset, *arguments, **keywords)
            try:
                return ours(key, *given, **named)
            except ValueError as error:
                raise OperatorError(*error.args) from None

        return untraced(kernel)

    def _key(self, device: torch.device, generator: Any) -> KeyOperands | None:
        """None if the call is PyTorch's to make."""
        if is_capturing(device):
            return next_key(device, generator) if self._depth else None
        recomputes = is_recomputation()
        if self._depth and not recomputes:
            key = words_from(generator_for(device, generator)), None
            if _may_be_recomputed():
                self._checkpointed[key[0]] = None
                if len(self._checkpointed) > _MOST_REMEMBERED:
                    self._checkpointed = dict.fromkeys(
                        [*self._checkpointed][_MOST_REMEMBERED // 2 :]
                    )
            return key
        if not recomputes and not _may_be_recomputed():
            return None
        source = generator_for(device, generator)
        state = source.get_state()
        words = words_from(source)
        if recomputes and words in self._checkpointed:
            return words, None
        self._checkpointed.pop(words, None)
        source.set_state(state)
        return None


_SWITCH = _Switch()


@contextmanager
def mode() -> Iterator[None]:
    """While a block of this lasts, PyTorch's own random operators run on randjit, in every thread.

    Each call takes its key from PyTorch's generator, so `manual_seed`, `fork_rng`, checkpointing
    and a DataLoader's workers behave as they do without it.
    """
    _SWITCH.enter()
    try:
        yield
    finally:
        _SWITCH.leave()
