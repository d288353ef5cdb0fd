"""Keys, and generators that hand them out."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, SupportsIndex, overload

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


def _as_id(value: SupportsIndex) -> int:
    """A negative one is its two's complement."""
    try:
        number = operator.index(value)
    except TypeError:
        number = 1 << 64
    if not -(1 << 63) <= number < 1 << 64:
        raise ValueError(f"an id is {value!r}; it must be an integer in [-2^63, 2^64)")
    return number % (1 << 64)


def as_ids(values: Any) -> Any:
    """Python's integers as a 64-bit array. NumPy would make floats of large and negative ones."""
    if not isinstance(values, int | list | tuple | range):
        return values
    array = np.asarray(values)
    if array.dtype.kind in "iu":
        return array
    entries = np.asarray(values, object)
    return np.array([_as_id(entry) for entry in entries.flat], np.uint64).reshape(entries.shape)


class Key:
    """Names one stream of random values. Make one with `randjit.key`.

    A key is an immutable value: it compares, hashes and pickles, and using it twice gives the same
    values twice.
    """

    # Plain integers, so that torch.compile can trace them.
    __slots__ = ("_words", "_of_a_call")

    def __init__(self, words: tuple[int, ...], _of_a_call: bool = False) -> None:
        if isinstance(words, int):
            raise ValueError(f"Key takes four words; for a seed, use randjit.key({words})")
        self._words = words
        # A generator handed it out, and its neighbours are that generator's other keys.
        self._of_a_call = _of_a_call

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

    @overload
    def fold_in(self, data: int | np.integer[Any] | str | bytes) -> Key: ...  # type: ignore[overload-overlap]
    @overload
    def fold_in(self, data: ArrayLike) -> NDArray[np.uint32]: ...
    def fold_in(self, data: Any) -> Key | NDArray[np.uint32]:
        """An independent key for each name, and for each 64-bit integer, signed or not.

        An array of integers gives the `words()` of each one's key, along a new last axis. Any call
        takes those in place of a key.
        """
        if isinstance(data, str):
            data = data.encode()
        if isinstance(data, bytes):
            return Key(_core.fold_in_name(self._words, data))
        if isinstance(data, int) or np.ndim(data) == 0:
            return Key(_core.fold_in_number(self._words, _as_id(data)))
        ids = as_ids(data)
        words = np.empty((*np.shape(ids), 4), np.uint32)
        _core.fold_in_each(self._words, ids, words, {})
        return words

    def split(self, count: SupportsIndex = 2) -> list[Key]:
        """Independent keys. Each depends on its place in the list, and not on `count`."""
        return [Key(words) for words in _core.split(self._words, unsigned(count, "count", 32))]

    def __eq__(self, other: object) -> bool:
        return self._words == other._words if isinstance(other, Key) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._words)

    def __reduce__(self) -> tuple[Any, ...]:
        return Key, (self._words, True) if self._of_a_call else (self._words,)

    def __repr__(self) -> str:
        return f"Key({self._words})"


def key(seed: SupportsIndex | None = None) -> Key:
    """The key for a seed in [0, 2^64). With no seed, a new one from the system's entropy."""
    if seed is None:
        return Key(_core.entropy_key())
    high, low = divmod(unsigned(seed, "seed"), 1 << 32)
    return Key((low, high, 0, 0))


def is_sending_to_a_process() -> bool:
    """Whether the pickler that is at work is multiprocessing's, or joblib's."""
    frame: Any = sys._getframe()
    for _ in range(5):
        frame = frame and frame.f_back
        if frame and frame.f_globals.get("__name__", "").endswith(_PROCESS_PICKLERS):
            return True
    return False


_PROCESS_PICKLERS = ("multiprocessing.reduction", "loky.backend.reduction")
SENT_TWICE = (
    "this generator was sent to another process or task as well, and would repeat that one's "
    "draws; make one for each with spawn"
)


# A framework's adapter adds checks that raise where it would replay or record a generator's call.
# `call_guards` run for every use, and `next_key_guards` only for `next_key` and `spawn`.
call_guards: list[Callable[[], None]] = []
next_key_guards: list[Callable[[], None]] = []


class Generator:
    """Stands in for a key, and gives each call a fresh one. A call that fails does not advance it.

    With no seed it starts from the system's entropy. Threads may share a generator, and never get
    the same key. Processes may not: `spawn` one for each.
    """

    __slots__ = ("_state", "_sent_at", "_is_duplicate")

    def __init__(self, seed: Key | SupportsIndex | None = None, calls: SupportsIndex = 0) -> None:
        start = seed if isinstance(seed, Key) else key(seed)
        words = _core.spawned_key(start._words, 0) if start._of_a_call else start._words
        self._state = _core.Generator(words, unsigned(calls, "calls"))
        self._sent_at: int | None = None
        self._is_duplicate = False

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
        for guard in next_key_guards:
            guard()
        return Key(self._usable_state().next_key(), True)

    def spawn(self, n: SupportsIndex) -> list[Generator]:
        """Generators that are independent of each other and of this one. It counts as one call."""
        count = unsigned(n, "n", 24)
        call = self.next_key()._words
        return [Generator(Key(_core.spawned_key(call, number))) for number in range(count)]

    def _usable_state(self) -> _core.Generator:
        for guard in call_guards:
            guard()
        if self._is_duplicate:
            raise ValueError(SENT_TWICE)
        return self._state

    def save(self) -> str:
        """The state as one line of JSON, which C++ can restore too."""
        return self._state.save()

    @staticmethod
    def restore(saved: str) -> Generator:
        """The generator that `save` described."""
        state = _core.Generator.restore(saved)
        return Generator(Key(state.key()), state.calls())

    def __reduce__(self) -> tuple[Any, ...]:
        if is_sending_to_a_process():
            last_sent_at, self._sent_at = self._sent_at, self.calls
            if last_sent_at == self.calls:
                return Generator, (self.key, self.calls), (None, {"_is_duplicate": True})
        return Generator, (self.key, self.calls)

    def __repr__(self) -> str:
        return f"Generator({self.key}, calls={self.calls})"


def key_source(source: Any) -> Any:
    """What the library takes: a Key's words, a Generator's state, or an array of keys."""
    if isinstance(source, Key):
        return source._words
    if isinstance(source, Generator):
        return source._usable_state()
    if getattr(source, "shape", ()):
        return source
    raise ValueError(
        f"key is {source!r}; it must be randjit.key(seed), a Generator, or an array of words"
    )


@contextmanager
def key_for_call(source: Any) -> Iterator[Any]:
    """A Key's or a Generator's words as a tuple, or an array of keys unchanged."""
    state = source if isinstance(source, _core.Generator) else key_source(source)
    if not isinstance(state, _core.Generator):
        yield state
        return
    words = state.next_key()
    try:
        yield words
    except BaseException:
        state.give_back(words)
        raise


# Pickles name the public module, so that this file can move.
Key.__module__ = Generator.__module__ = "randjit"


def let_torch_load() -> None:
    """`torch.load` opens only the classes that it has been told of."""
    if serialization := sys.modules.get("torch.serialization"):
        serialization.add_safe_globals([Key, Generator])


let_torch_load()
