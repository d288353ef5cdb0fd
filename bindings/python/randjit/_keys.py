"""Keys, and generators that hand them out."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core


def unsigned(value: SupportsIndex, argument: str, bits: int = 64) -> int:
    """`value` as an int, if it is one that fits in `bits`."""
    try:
        number = operator.index(value)
    except TypeError:
        number = -1
    if not 0 <= number < 1 << bits:
        raise ValueError(f"{argument} is {value!r}; it must be an integer in [0, 2^{bits})")
    return number


class Key:
    """Names one stream of random values. Make one with `randjit.key`.

    A key is an immutable value: it compares, hashes and pickles, and using it twice gives the same
    values twice.
    """

    # Plain integers, so that torch.compile can trace them.
    __slots__ = ("_words",)

    def __init__(self, words: tuple[int, ...]) -> None:
        if isinstance(words, int):
            raise ValueError(f"Key takes four words; for a seed, use randjit.key({words})")
        self._words = words

    @staticmethod
    def from_words(words: ArrayLike) -> Key:
        """The key whose `words()` these are."""
        array = np.asarray(words)
        if array.shape != (4,):
            raise ValueError(f"words has shape {array.shape}; it must be (4,)")
        return Key(tuple(unsigned(word, "a key's word", 32) for word in array.tolist()))

    def words(self) -> NDArray[np.uint32]:
        """The key's 128 bits: k_lo, k_hi, s_lo, s_hi."""
        return np.array(self._words, np.uint32)

    def fold_in(self, data: SupportsIndex | str | bytes) -> Key:
        """An independent key for each number in [0, 2^64), and for each name."""
        if isinstance(data, str):
            data = data.encode()
        if isinstance(data, bytes):
            return Key(_core.fold_in_name(self._words, data))
        return Key(_core.fold_in_number(self._words, unsigned(data, "data")))

    def split(self, count: SupportsIndex = 2) -> list[Key]:
        """Independent keys. Each depends on its place in the list, and not on `count`."""
        return [Key(words) for words in _core.split(self._words, unsigned(count, "count", 32))]

    def __eq__(self, other: object) -> bool:
        return self._words == other._words if isinstance(other, Key) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._words)

    def __reduce__(self) -> tuple[Any, ...]:
        return Key, (self._words,)

    def __repr__(self) -> str:
        return f"Key({self._words})"


def key(seed: SupportsIndex) -> Key:
    """The key for a seed in [0, 2^64)."""
    high, low = divmod(unsigned(seed, "seed"), 1 << 32)
    return Key((low, high, 0, 0))


def as_key(value: Key | SupportsIndex) -> Key:
    return value if isinstance(value, Key) else key(value)


class Generator:
    """Stands in for a key, and gives each call a fresh one. A call that fails does not advance it.

    Threads may share a generator, and never get the same key. A copy, such as the one in a forked
    child, repeats the original's values.
    """

    __slots__ = ("_state",)

    def __init__(self, seed: Key | SupportsIndex, calls: SupportsIndex = 0) -> None:
        self._state = _core.Generator(as_key(seed)._words, unsigned(calls, "calls"))

    @property
    def key(self) -> Key:
        """The key of the first call."""
        return Key(self._state.key())

    @property
    def calls(self) -> int:
        """How many keys have been handed out."""
        return self._state.calls()

    def next_key(self) -> Key:
        """The key of the next call, which the generator advances past."""
        return Key(self._state.next_key())

    def save(self) -> str:
        """The state as one line of JSON, which C++ can restore too."""
        return self._state.save()

    @staticmethod
    def restore(saved: str) -> Generator:
        """The generator that `save` described."""
        state = _core.Generator.restore(saved)
        return Generator(Key(state.key()), state.calls())

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (self.key, self.calls)

    def __repr__(self) -> str:
        return f"Generator({self.key}, calls={self.calls})"


@contextmanager
def key_for_call(source: Any) -> Iterator[Any]:
    """A Key's or a Generator's words as a tuple, or an array of keys unchanged."""
    if isinstance(source, Key):
        yield source._words
    elif isinstance(source, Generator):
        words = source._state.next_key()
        try:
            yield words
        except BaseException:
            source._state.give_back(words)
            raise
    elif getattr(source, "shape", ()):
        yield source
    else:
        raise ValueError(
            f"key is {source!r}; it must be randjit.key(seed), a Generator, or an array of words"
        )


# Pickles name the public module, so that this file can move.
Key.__module__ = Generator.__module__ = "randjit"
