"""The bit generator behind `randjit.numpy`: seeding, state and raw words."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from . import _core
from ._keys import SENT_TWICE, Key, is_sending_to_a_process, unsigned

DEFAULT_ENGINE = "philox_sfc32"
_NAME, _VERSION = "randjit", 1


def _as_seed(seed: Any) -> Any:
    if isinstance(seed, Key):
        return list(seed._words)
    if isinstance(seed, np.random.RandomState):
        seed = seed._bit_generator
    return seed.random_raw(4) if isinstance(seed, np.random.BitGenerator) else seed


class BitGenerator(np.random.BitGenerator):
    """Hands a key to each call of a method, and raw words to code that uses NumPy's capsule."""

    def __init__(self, seed: Any = None, *, engine: str = DEFAULT_ENGINE) -> None:
        super().__init__(_as_seed(seed))
        # Generators hold the stream's address, so it lasts even if this is run again.
        self._stream: _core.NumpyStream = vars(self).get("_stream") or _core.NumpyStream()
        self._stream.attach(self.capsule)
        self._restore(Key.from_words(self.seed_seq.generate_state(4)), engine, 0, 0)

    def _restore(self, key: Key, engine: str, calls: int, words: int) -> None:
        with self.lock:
            self._stream.restore(key._words, engine, calls, words)
        self._key = key
        self._sent_at: Any = None

    @property  # type: ignore[explicit-override, unused-ignore]
    def state(self) -> dict[str, Any]:
        """All that decides the values to come, as plain data. Every later release takes it."""
        stream = self._stream
        return {
            "bit_generator": _NAME,
            "version": _VERSION,
            "engine": stream.engine(),
            "state": {
                "key": list(self._key._words),
                "calls": stream.calls(),
                "words": stream.words(),
            },
        }

    @state.setter
    def state(self, value: Mapping[str, Any]) -> None:
        if not isinstance(value, Mapping):
            raise TypeError(f"state is {value!r}; it must be a dict")
        if value.get("bit_generator") != _NAME:
            raise ValueError(
                f"state is for the bit generator {value.get('bit_generator')!r}; it must be for "
                f"{_NAME!r}"
            )
        if value.get("version") != _VERSION:
            raise ValueError(
                f"state has version {value.get('version')!r}; this release reads version {_VERSION}"
            )
        try:
            engine, inner = value["engine"], value["state"]
            key, calls, words = inner["key"], inner["calls"], inner["words"]
        except KeyError as missing:
            raise ValueError(f"state lacks {missing}; it must be as it was read") from None
        counts = unsigned(calls, "calls"), unsigned(words, "words")
        self._restore(Key.from_words(key), engine, *counts)

    def spawn(self, n_children: int) -> list[Self]:
        """Independent bit generators with this engine, from the seed sequence's children."""
        count = unsigned(operator.index(n_children), "n_children", 24)
        if not isinstance(self.seed_seq, np.random.bit_generator.ISpawnableSeedSequence):
            raise TypeError(f"the seed sequence is {self.seed_seq!r}; it must implement spawning")
        engine = self._stream.engine()
        return [type(self)(child, engine=engine) for child in self.seed_seq.spawn(count)]

    def jumped(self, jumps: int = 1) -> Self:
        """A copy that has moved on by `jumps` whole streams."""
        state = self.state
        low, high, *rest = self._key._words
        moved = (low + (high << 32) + operator.index(jumps)) % (1 << 64)
        state["state"]["key"] = key = [moved & 0xFFFFFFFF, moved >> 32, *rest]
        copy = type(self)(key)
        copy.state = state
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        state, is_repeat = self.state, False
        if is_sending_to_a_process():
            is_repeat, self._sent_at = self._sent_at == state, state
        return type(self), (0,), (state, self.seed_seq, is_repeat)

    def __setstate__(self, saved: Any) -> None:
        state, seed_seq, is_repeat = saved
        BitGenerator.__init__(self, seed_seq)
        self.state = state
        if is_repeat:
            self._stream.refuse(SENT_TWICE)


BitGenerator.__module__ = "randjit.numpy"
