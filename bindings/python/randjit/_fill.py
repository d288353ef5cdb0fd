"""Filling arrays, with or without a plan."""

from __future__ import annotations

from typing import Any, TypedDict, TypeVar

from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Shape, allocate, as_array, dtype_name, dtype_names, numpy_dtype
from ._device_generator import DeviceGenerator, fill_source
from ._keys import Generator, Key

_Out = TypeVar("_Out")
KeyLike = Key | Generator | DeviceGenerator | NDArray[Any]


class Options(TypedDict, total=False):
    """What `fill` describes."""

    engine: str | None
    device: str | None
    threads: int | None
    global_shape: Shape | None
    start: Shape | None
    index: ArrayLike | None
    cuda_stream: int | None


def fill(out: _Out, spec: str, key: KeyLike, **arguments: Any) -> _Out:
    """Fills a writable array, buffer or DLPack tensor, whatever its strides, and returns it.

    Args:
        out: For an expression with several results, a tuple with one for each.
        spec: A distribution's name, or an expression.
        key: A Key, a Generator, a DeviceGenerator, or an array whose last axis holds `Key.words()`.
            Its other axes match the first axes of `out`, and each key fills its own part.
        **arguments: The options below, and the distribution's parameters or the expression's free
            names. A parameter is a number, or an array that broadcasts to `out`.

    Keyword Args:
        engine: One of `engines()`.
        device: One of `devices()`. By default the one that holds `out`.
        threads: The most CPU threads to use. By default all that the environment allows.
        global_shape, start: `out` is the box at `start` of a tensor of `global_shape`.
        index: Any 64-bit ids, to be the elements' positions in place of their row-major ones.
        cuda_stream: The address of a stream to queue on. Without it the call waits for the GPU.

    Raises:
        ValueError: For a bad name, number, shape or tensor, before anything is written. Also for
            an invalid element, which leaves `out` partly written unless it is an input too. With
            `cuda_stream`, it is the next call on that GPU that raises this.
    """
    _core.fill(out, spec, key._words if type(key) is Key else fill_source(key), arguments)
    return out


def sample(
    spec: str, key: KeyLike, shape: Shape | None = None, dtype: Any = None, **arguments: Any
) -> Any:
    """A new NumPy array of random values. The other arguments are those of `fill`.

    `dtype` is a name such as "bf16" or "float32", or a NumPy dtype. By default it is f32 for
    continuous distributions, i64 for discrete ones, bool for bernoulli and u32 for bits.
    With no shape, the array has the one that its parameters, index and keys give.
    An expression with several results gives a tuple, and `dtype` may be one too.
    """
    source = key._words if type(key) is Key else fill_source(key)
    return _core.sample(spec, source, shape, dtype_names(dtype), arguments, allocate)


class Plan:
    """A fill that is already checked and compiled. Make one with `prepare`. Safe across threads."""

    __slots__ = ("_plan", "_frozen", "shape", "dtype")

    def __init__(self, plan: _core.Plan, frozen: bool = False) -> None:
        self._plan = plan
        self._frozen = frozen
        self.shape = plan.shape()
        self.dtype = numpy_dtype(plan.dtype())

    def fill(self, out: _Out, key: Key | Generator | DeviceGenerator) -> _Out:
        """Fills a tensor of the plan's shape and dtype, and returns it."""
        self._plan.fill(out, key._words if type(key) is Key else fill_source(key), self._frozen)
        return out

    def frozen(self) -> Plan:
        """The same plan, with a promise that its vectors and matrices no longer change.

        That spares each run a look at all their numbers.
        """
        return Plan(self._plan, True)


def prepare(spec: str, shape: Shape | None = None, dtype: Any = None, **arguments: Any) -> Plan:
    """Checks and compiles a fill once, for loops that repeat it with new keys.

    The arguments are those of `sample`. Arrays among them are not copied: each run reads their
    current values.
    """
    kept = {
        name: as_array(value, name) if isinstance(value, list | tuple | range) else value
        for name, value in arguments.items()
    }
    return Plan(_core.Plan(spec, shape, dtype_name(dtype), kept))
