"""Contenders that are called from Python. A framework is imported only when a row needs it."""

import importlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
import randjit as rj
from memory import output
from race import Entrant, Run, cores, repeated
from rows import Absent

KEY = rj.key(42)


def imported(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise Absent(f"{name} is not installed") from error


@cache
def torch() -> Any:
    module = imported("torch")
    module.set_num_threads(cores())
    return module


@cache
def jax() -> Any:
    module = imported("jax")
    module.config.update("jax_platforms", "cpu")
    module.config.update("jax_cpu_enable_async_dispatch", False)
    return module


def from_python(
    name: str, call: Callable[[Any], Any], dtype: str = "f4", owner: str = "randjit"
) -> Entrant:
    """`call` takes the output."""
    return Entrant(owner, name, lambda count: repeated(partial(call, output(dtype, count))))


def with_numpy(draw: Callable[[Any, Any], Any], dtype: str = "f4") -> list[Entrant]:
    """`draw` takes a Generator and the output. It returns its values, in the output or not."""

    def make(engine: Any, count: int) -> Run:
        out, generator = output(dtype, count), np.random.Generator(engine(42))
        if cores() == 1 or count < 2**18:
            return repeated(partial(draw, generator, out))
        pool = ThreadPoolExecutor(cores())
        generators, parts = generator.spawn(cores()), np.array_split(out, cores())
        return repeated(lambda: list(pool.map(draw, generators, parts)))

    engines = (np.random.PCG64, np.random.SFC64)
    return [Entrant("NumPy", engine.__name__, partial(make, engine)) for engine in engines]


def with_randompack(draw: Callable[[Any, Any], Any], dtype: str) -> list[Entrant]:
    """`draw` takes an Rng and the output."""

    def make(engine: str, count: int) -> Run:
        generator = imported("randompack").Rng(engine)
        generator.seed(42)
        return repeated(partial(draw, generator, output(dtype, count)))

    engines = ("x256++simd", "sfc64simd")
    return [Entrant("Randompack", engine, partial(make, engine)) for engine in engines]


def with_torch(
    draw: Callable[[Any], Any], dtype: str = "float32", owner: str = "PyTorch", name: str = ""
) -> Entrant:
    """`draw` takes the output as a tensor, and returns its values."""

    def make(count: int) -> Run:
        element = getattr(torch(), dtype)
        out = torch().from_numpy(output("u1", count * element.itemsize)).view(element)
        return repeated(partial(draw, out))

    return Entrant(owner, name, make, lambda tensor: tensor.double().numpy())


@cache
def jitted(name: str, params: tuple[float, ...]) -> Any:
    draw = getattr(jax().random, name)
    # Donating the output spares JAX a new one each call.
    return jax().jit(
        lambda key, out: draw(key, *params, shape=out.shape), donate_argnums=1, keep_unused=True
    )


def with_jax(name: str, *params: float) -> list[Entrant]:
    def make(count: int) -> Run:
        key = jax().random.key(42)
        out = jax().numpy.zeros(count, "uint32" if name == "bits" else "float32")
        refill = jitted(name, params)
        refill.lower(key, out).compile()

        def call() -> Any:
            nonlocal out
            out = refill(key, out).block_until_ready()
            return out

        return repeated(call)

    return [Entrant("JAX", "threefry2x32", make)]
