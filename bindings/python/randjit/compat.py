"""Other frameworks' random numbers, on any device and without the framework.

Each class is shaped like its original, and returns NumPy arrays. Further keyword arguments are the
options of `randjit.fill`, such as a window. `Stream` reaches every stream and option by name.
"""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Shape, as_shape
from ._keys import unsigned
from ._stream import Stream, streams

__all__ = [
    "Stream",
    "cubek",
    "curand_generator",
    "jax_threefry",
    "numpy_philox",
    "pallas_philox",
    "rng_bit_generator",
    "streams",
    "torch_cuda",
]

_Out = TypeVar("_Out")
Array = NDArray[Any]


def _size(size: tuple[Any, ...]) -> Any:
    return size[0] if len(size) == 1 else size


class torch_cuda(Stream):
    """PyTorch's CUDA generator after `torch.manual_seed(seed)`. Its values depend on the GPU.

    Give `gpu` ("H100", "A100", "L4" or "T4"), or `sm_count` and `max_threads_per_sm`.
    """

    def __init__(self, seed: int, gpu: str | None = None, **options: Any) -> None:
        super().__init__(
            "torch_cuda", seed, **(options if gpu is None else {**options, "gpu": gpu})
        )

    def manual_seed(self, seed: int) -> None:
        self.seed = seed
        self.set_offset(0)

    def get_offset(self) -> int:
        return int(self.options.get("offset", 0))

    def set_offset(self, offset: int) -> None:
        self.options["offset"] = offset

    def rand(self, *size: Any, dtype: Any = None, **options: Any) -> Array:
        return self.sample("uniform", _size(size), dtype, **options)

    def randn(self, *size: Any, dtype: Any = None, **options: Any) -> Array:
        return self.sample("normal", _size(size), dtype, **options)

    def randint(self, *arguments: Any, dtype: Any = None, **options: Any) -> Array:
        """Takes `(high, size)` or `(low, high, size)`."""
        if len(arguments) not in (2, 3):
            raise ValueError(f"randint got {arguments}; it takes (high, size) or (low, high, size)")
        low, high, size = (0, *arguments)[-3:]
        return self.sample("randint", size, dtype, minval=low, maxval=high, **options)

    def bernoulli(self, p: ArrayLike, **options: Any) -> Array:
        """`torch.bernoulli(p)`: the result has the shape and the dtype of `p`."""
        p = np.asarray(p)
        return self.sample("bernoulli_tensor", p.shape, p.dtype, p=p, **options)

    def uniform_(self, out: _Out, low: float = 0, high: float = 1, **options: Any) -> _Out:
        return self.fill(out, "uniform", minval=low, maxval=high, **options)

    def normal_(self, out: _Out, mean: float = 0, std: float = 1, **options: Any) -> _Out:
        return self.fill(out, "normal", mean=mean, std=std, **options)

    def bernoulli_(self, out: _Out, p: float = 0.5, **options: Any) -> _Out:
        return self.fill(out, "bernoulli", p=p, **options)


class _JaxRandom:
    """The functions of `jax.random`. A key is two uint32, as from `jax.random.key_data`."""

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self._name = name
        self._options = options

    def _draw(self, key: ArrayLike, *call: Any, **arguments: Any) -> Array:
        return Stream(self._name, key=key, **self._options).sample(*call, **arguments)

    def key(self, seed: int) -> Array:
        """Without the option `x64` the seed's upper half is dropped, as JAX drops it."""
        if not -(1 << 63) <= seed < 1 << 64:
            raise ValueError(f"seed is {seed}; it must fit in 64 bits")
        high, low = divmod(int(seed) % (1 << 64), 1 << 32)
        return np.array([high if self._options.get("x64") else 0, low], np.uint32)

    def split(self, key: ArrayLike, num: Shape = 2) -> Array:
        return self._draw(key, "split", (*as_shape(num), 2))

    def fold_in(self, key: ArrayLike, data: int) -> Array:
        return self._draw(key, "fold_in", 2, data=data)

    def bits(self, key: ArrayLike, shape: Shape = (), dtype: Any = None, **options: Any) -> Array:
        return self._draw(key, "bits", shape, dtype, **options)

    def uniform(
        self,
        key: ArrayLike,
        shape: Shape = (),
        dtype: Any = None,
        minval: ArrayLike = 0,
        maxval: ArrayLike = 1,
        **options: Any,
    ) -> Array:
        return self._draw(key, "uniform", shape, dtype, minval=minval, maxval=maxval, **options)

    def normal(self, key: ArrayLike, shape: Shape = (), dtype: Any = None, **options: Any) -> Array:
        return self._draw(key, "normal", shape, dtype, **options)

    def exponential(
        self, key: ArrayLike, shape: Shape = (), dtype: Any = None, **options: Any
    ) -> Array:
        return self._draw(key, "exponential", shape, dtype, **options)

    def truncated_normal(
        self,
        key: ArrayLike,
        lower: ArrayLike,
        upper: ArrayLike,
        shape: Shape | None = None,
        dtype: Any = None,
        **options: Any,
    ) -> Array:
        shape = np.broadcast(lower, upper).shape if shape is None else shape
        return self._draw(
            key, "truncated_normal", shape, dtype, lower=lower, upper=upper, **options
        )

    def bernoulli(
        self, key: ArrayLike, p: ArrayLike = 0.5, shape: Shape | None = None, **options: Any
    ) -> Array:
        return self._draw(key, "bernoulli", np.shape(p) if shape is None else shape, p=p, **options)

    def randint(
        self,
        key: ArrayLike,
        shape: Shape,
        minval: int,
        maxval: int,
        dtype: Any = None,
        **options: Any,
    ) -> Array:
        return self._draw(key, "randint", shape, dtype, minval=minval, maxval=maxval, **options)


def jax_threefry(partitionable: bool = True, x64: bool = False) -> _JaxRandom:
    """`jax.random` with its default keys. The arguments are JAX's settings of those names."""
    return _JaxRandom("jax_threefry", {"partitionable": partitionable, "x64": x64})


def pallas_philox(flat_index: bool = False, x64: bool = False) -> _JaxRandom:
    """`jax.random` with Pallas Philox keys. From rank 3 on it repeats values, as the original does,
    unless `flat_index` is set."""
    return _JaxRandom("pallas_philox", {"flat_index": flat_index, "x64": x64})


def rng_bit_generator(
    state: ArrayLike,
    shape: Shape,
    dtype: Any = "u32",
    algorithm: str = "DEFAULT",
    runtime: str = "xla",
    **options: Any,
) -> tuple[Array, Array]:
    """StableHLO's operation, as "xla" or "iree" runs it: the next state, and the bits."""
    state = np.asarray(state)
    if state.dtype not in (np.uint32, np.uint64):
        raise ValueError(f"state has dtype {state.dtype}; it must be uint32 or uint64")
    stream = Stream(runtime, state=state, algorithm=algorithm, state_dtype=f"u{8 * state.itemsize}")
    bits = stream.sample("bits", shape, dtype, **options)
    return np.array(stream.state, state.dtype), bits


class numpy_philox(Stream):
    """`numpy.random.Generator(numpy.random.Philox(key=key, counter=counter))`."""

    def __init__(self, key: int | ArrayLike, counter: int | ArrayLike = 0) -> None:
        super().__init__(
            "numpy_philox", key=_words(key, 2, "key"), state=_words(counter, 4, "counter")
        )

    def random_raw(self, size: Shape = (), **options: Any) -> Array:
        return self.sample("bits", size, **options)

    def random(self, size: Shape = (), dtype: Any = None, **options: Any) -> Array:
        return self.sample("uniform", size, dtype, **options)


def _words(value: Any, count: int, argument: str) -> Any:
    if np.iterable(value):
        return value
    number = unsigned(value, argument, 64 * count)
    return [(number >> 64 * n) % (1 << 64) for n in range(count)]


class curand_generator(Stream):
    """A cuRAND host generator of type CURAND_RNG_PSEUDO_PHILOX4_32_10."""

    def __init__(self, seed: int, offset: int = 0) -> None:
        super().__init__("curand_host", seed, offset=offset)

    def generate(self, count: int, **options: Any) -> Array:
        return self.sample("bits", count, **options)

    def generate_uniform(self, count: int, dtype: Any = None, **options: Any) -> Array:
        return self.sample("uniform", count, dtype, **options)

    def generate_normal(
        self, count: int, mean: float = 0, std: float = 1, dtype: Any = None, **options: Any
    ) -> Array:
        return self.sample("normal", count, dtype, mean=mean, std=std, **options)


class cubek(Stream):
    """cubek-random after `seed(seed)`."""

    def __init__(self, seed: int, **options: Any) -> None:
        super().__init__("cubek", seed, **options)

    def random_uniform(self, low: float, high: float, out: _Out, **options: Any) -> _Out:
        return self.fill(out, "uniform", minval=low, maxval=high, **options)

    def random_normal(self, mean: float, std: float, out: _Out, **options: Any) -> _Out:
        return self.fill(out, "normal", mean=mean, std=std, **options)

    def random_bernoulli(self, probability: float, out: _Out, **options: Any) -> _Out:
        return self.fill(out, "bernoulli", p=probability, **options)
