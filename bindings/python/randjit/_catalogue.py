"""What the library offers, and a function for each distribution."""

from __future__ import annotations

import inspect
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from . import _core
from ._arrays import Shape, dtype_name, numpy_dtype
from ._device_generator import fill_source
from ._fill import KeyLike, sample
from ._keys import Key


class Parameter(NamedTuple):
    """One parameter of a distribution. It has no example if the example leaves it out."""

    name: str
    domain: str
    default: float | None
    example: Any


class Distribution(NamedTuple):
    """A built-in distribution. `example_shape` holds one draw of its parameters' examples."""

    name: str
    parameters: tuple[Parameter, ...]
    dtype: str
    support: str
    algorithm: str
    example_shape: tuple[int, ...]


class Device(NamedTuple):
    """A device, with what it is or why it cannot be used."""

    name: str
    available: bool
    description: str


class Sampler(Protocol):
    """The type of `randjit.normal` and its kin."""

    def __call__(
        self,
        key: KeyLike,
        shape: Shape | None = None,
        *parameters: Any,
        dtype: Any = None,
        **arguments: Any,
    ) -> NDArray[Any]: ...


def distributions() -> list[Distribution]:
    """The built-in distributions. Each is also a function, such as `randjit.normal`."""
    return [
        Distribution(entry[0], tuple(Parameter(*fields) for fields in entry[1]), *entry[2:])
        for entry in _core.families()
    ]


def engines() -> list[str]:
    """The values of the `engine` option, the default first."""
    return _core.engines()


def devices() -> list[Device]:
    """The values of the `device` option. Asking does not start CUDA in this process."""
    return [Device(*fields) for fields in _core.devices()]


def compile_count() -> int:
    """How many kernels this process has built or loaded so far."""
    return _core.compile_count()


def _docstring(distribution: Distribution) -> str:
    lines = [
        f"A new array of {distribution.name} values, by default {distribution.dtype}.",
        "",
        f"It gives {distribution.support}. Algorithm: {distribution.algorithm}.",
        "Parameters are numbers or arrays. `randjit.fill` describes the options.",
    ]
    if distribution.parameters:
        lines += ["", "Args:", *(f"    {x.name}: In {x.domain}." for x in distribution.parameters)]
    return "\n".join(lines)


def _signature(distribution: Distribution) -> inspect.Signature:
    slot = inspect.Parameter
    slots = [
        slot("key", slot.POSITIONAL_OR_KEYWORD),
        slot("shape", slot.POSITIONAL_OR_KEYWORD, default=None),
        *(
            slot(name, slot.POSITIONAL_OR_KEYWORD, default=... if default is None else default)
            for name, _, default, _ in distribution.parameters
        ),
        slot("dtype", slot.KEYWORD_ONLY, default=None),
        slot("options", slot.VAR_KEYWORD),
    ]
    return inspect.Signature(slots)


def sampler(distribution: Distribution) -> Sampler:
    spec = distribution.name
    names = [parameter.name for parameter in distribution.parameters]
    sample_small = _core.SmallSampler(spec, dtype_name, numpy_dtype).sample

    def draw(
        key: KeyLike,
        shape: Shape | None = None,
        *parameters: Any,
        dtype: Any = None,
        **arguments: Any,
    ) -> NDArray[Any]:
        source = key._words if type(key) is Key else fill_source(key)
        values: NDArray[Any] | None = sample_small(source, shape, parameters, dtype, arguments)
        if values is not None:
            return values
        if len(parameters) > len(names):
            raise ValueError(f"{spec} got {len(parameters)} parameters; it takes {names}")
        for name, value in zip(names, parameters, strict=False):
            if name in arguments:
                raise ValueError(f"{spec} got {name} twice; give it once")
            arguments[name] = value
        array: NDArray[Any] = sample(spec, key, shape, dtype, **arguments)
        return array

    draw.__name__ = draw.__qualname__ = spec
    draw.__module__ = "randjit"
    draw.__doc__ = _docstring(distribution)
    vars(draw)["__signature__"] = _signature(distribution)
    return draw
