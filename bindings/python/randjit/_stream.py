"""Any foreign stream, in the library's own terms."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Shape, allocate, dtype_name

_Out = TypeVar("_Out")


class StreamInfo(NamedTuple):
    """What a stream reproduces and takes. `distributions` gives each one's parameters."""

    name: str
    matches: str
    starts_from: list[str]
    options: list[str]
    distributions: dict[str, list[str]]


def streams() -> list[StreamInfo]:
    """The streams that `Stream` can name."""
    return [StreamInfo(*fields) for fields in _core.streams()]


def _plain(words: Any) -> Any:
    return np.asarray(words).tolist() if hasattr(words, "__array__") else words


class Stream:
    """Another framework's generator, which advances as the original does. Give each thread its own.

    `state` and `options` always describe the next call. It pickles, and a failed call leaves it.
    """

    def __init__(
        self, name: str, seed: int | None = None, key: Any = None, state: Any = None, **options: Any
    ) -> None:
        self.name = name
        self.seed = seed
        self.key = _plain(key)
        self.state = _plain(state)
        self.options = {option: _plain(value) for option, value in options.items()}

    def sample(
        self, distribution: str, shape: Shape = (), dtype: Any = None, **arguments: Any
    ) -> NDArray[Any]:
        """A new array. `arguments` are parameters, or the options of `randjit.fill` but `engine`
        and `index`. With a window, the stream advances past the whole tensor."""
        call = self._call(distribution, arguments)
        made = _core.stream_sample(call, shape, dtype_name(dtype), arguments, allocate)
        array: NDArray[Any] = made[0]
        self.state, self.options = made[1]
        return array

    def fill(self, out: _Out, distribution: str, **arguments: Any) -> _Out:
        """Fills a NumPy array or a DLPack tensor in place, and returns it."""
        call = self._call(distribution, arguments)
        self.state, self.options = _core.stream_fill(call, out, arguments)
        return out

    def _call(self, distribution: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Takes the parameters that are words, such as bernoulli's mode, out of `arguments`."""
        names = [
            name
            for name, value in arguments.items()
            if isinstance(value, str) and name not in ("device", "engine")
        ]
        texts = {name: arguments.pop(name) for name in names}
        return {**vars(self), "distribution": distribution, "texts": texts}
