"""A generator that a CUDA graph can advance."""

from __future__ import annotations

from typing import Any, NoReturn, SupportsIndex

from . import _core
from ._keys import Generator, Key, key_source


class DeviceGenerator:
    """A `Generator` whose state lives on a device and advances in stream order.

    A captured CUDA graph freezes a key that is passed by value. With this, each replay draws what
    further calls on a `Generator` would. Make it before the capture, and use it from one thread
    and on one stream at a time.

    Args:
        seed: What `Generator` takes, or a generator to continue from, which is left as it is.
        device: Where the fills will run, as in "cuda:1".
    """

    __slots__ = ("_state", "_device")

    def __init__(
        self, seed: Generator | Key | SupportsIndex | None = None, device: str = "cuda"
    ) -> None:
        start = seed if isinstance(seed, Generator) else Generator(seed)
        self._state = _core.DeviceGenerator(start._usable_state(), {"device": device})
        self._device = device

    def read(self, cuda_stream: int | None = None) -> Generator:
        """Waits for the stream, and gives the Generator that would continue from there."""
        words, calls = self._state.read({"cuda_stream": cuda_stream})
        return Generator(Key(words), calls)

    def write(self, state: Generator, cuda_stream: int | None = None) -> None:
        """Replaces the state in place, so that captured graphs follow it. Waits for the stream."""
        if not isinstance(state, Generator):
            raise ValueError(f"state is {state!r}; it must be a Generator")
        self._state.write(state._usable_state(), {"cuda_stream": cuda_stream})

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot pickle a DeviceGenerator; pickle the Generator that read() gives")

    def __repr__(self) -> str:
        return f"DeviceGenerator(device={self._device!r})"


def fill_source(source: Any) -> Any:
    """`key_source`, for the calls that also take a DeviceGenerator."""
    return source._state if isinstance(source, DeviceGenerator) else key_source(source)


DeviceGenerator.__module__ = "randjit"
