"""The foreign streams beside the real PyTorch, cuRAND and JAX."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from randjit.compat import Stream

from . import curand
from .frameworks import randjit_device, require_jax_device, torch_device
from .target import Target
from .worker import NotRun

SEED = 0x1234_5678_9ABC
# A GPU's f32 sine is good to about 2^-21 of the radius, which reaches 6.7.
NORMAL_ERROR = {"float32": 2e-5, "float64": 1e-14}
# JAX's GPU backend has its own log1p, and erfinv magnifies the difference in the tails.
JAX_NORMAL_ERROR = 1e-4


@dataclass
class Draw:
    """Our call, and what the original gave."""

    stream: Stream
    distribution: str
    want: NDArray[Any]
    params: dict[str, Any] = field(default_factory=dict)
    normal_error: float | None = None
    has_advanced: Callable[[Stream], bool] | None = None


def agrees(draw: Draw, device: str) -> bool:
    want = draw.want
    what = f"{draw.distribution} {want.dtype} {want.shape} {draw.params} {draw.stream.options}"
    got = draw.stream.sample(
        draw.distribution, want.shape, want.dtype, device=device, **draw.params
    )
    error = np.max(np.abs(got.astype(np.float64) - want))
    if draw.distribution == "normal":
        close = error <= (draw.normal_error or NORMAL_ERROR[want.dtype.name])
    else:
        close = got.tobytes() == want.tobytes()
    in_step = draw.has_advanced is None or draw.has_advanced(draw.stream)
    if error or not close or not in_step:
        print(f"largest error {error:.2g}{'' if in_step else ', and another state'} in {what}")
    return bool(close and in_step)


def compare(target: Target, draws: Iterable[Draw]) -> None:
    device = randjit_device(target)
    results = [agrees(draw, device) for draw in draws]
    summary = f"{sum(results)} of {len(results)} draws agree"
    if not all(results):
        raise AssertionError(summary)
    print(summary)


def torch_draws() -> Iterator[Draw]:
    import torch

    gpu = torch.cuda.get_device_properties(0)
    geometry = {
        "sm_count": gpu.multi_processor_count,
        "max_threads_per_sm": gpu.max_threads_per_multi_processor,
    }
    calls: list[tuple[str, str, dict[str, Any], Callable[[Any], Any]]] = [
        ("uniform", "float32", {}, lambda x: x.uniform_()),
        ("uniform", "float32", {"minval": -2.7, "maxval": 3.3}, lambda x: x.uniform_(-2.7, 3.3)),
        ("uniform", "float16", {}, lambda x: x.uniform_()),
        ("uniform", "float64", {}, lambda x: x.uniform_()),
        ("normal", "float32", {}, lambda x: x.normal_()),
        ("normal", "float64", {}, lambda x: x.normal_()),
        ("bernoulli", "float32", {"p": 0.3}, lambda x: x.bernoulli_(0.3)),
        ("bernoulli_tensor", "float32", {"p": 0.3}, lambda x: torch.bernoulli(x.fill_(0.3))),
        ("randint", "int64", {"minval": -5, "maxval": 99}, lambda x: x.random_(-5, 99)),
        ("randint", "int64", {"maxval": 2**30 + 1}, lambda x: x.random_(0, 2**30 + 1)),
    ]
    generator = torch.cuda.default_generators[0]
    generator.manual_seed(SEED)

    def has_advanced(stream: Stream) -> bool:
        return bool(stream.options["offset"] == generator.get_offset())

    for count in (1001, 3_000_001):
        for name, dtype, params, call in calls:
            stream = Stream("torch_cuda", SEED, offset=generator.get_offset(), **geometry)
            want = call(torch.empty(count, dtype=getattr(torch, dtype), device="cuda"))
            yield Draw(stream, name, want.cpu().numpy(), params, has_advanced=has_advanced)


def check_torch(target: Target) -> None:
    if torch_device(target) != "cuda":
        raise NotRun("PyTorch's CPU has another generator")
    compare(target, torch_draws())


def jax_draws(shape: tuple[int, int]) -> Iterator[Draw]:
    import jax

    calls: list[tuple[str, dict[str, Any]]] = [("bits", {}), ("uniform", {}), ("normal", {})]
    calls += [("bernoulli", {"p": 0.3}), ("randint", {"minval": -5, "maxval": 99})]
    for partitionable in (True, False):
        for name, params in calls:
            with jax.threefry_partitionable(partitionable):
                want = getattr(jax.random, name)(jax.random.key(42), shape=shape, **params)
            stream = Stream("jax_threefry", 42, partitionable=partitionable)
            yield Draw(stream, name, np.asarray(want), params, JAX_NORMAL_ERROR)


def xla_draw(algorithm: str, shape: tuple[int, int]) -> Draw:
    import jax

    state = np.array([1, 2, 3, 4], np.uint32)
    choice = getattr(jax.lax.RandomAlgorithm, "RNG_" + algorithm)
    after, want = jax.lax.rng_bit_generator(state, shape, algorithm=choice)
    stream = Stream("xla", state=state, algorithm=algorithm, state_dtype="u32")
    return Draw(stream, "bits", np.asarray(want), has_advanced=lambda s: s.state == after.tolist())


def check_jax(target: Target) -> None:
    require_jax_device(target)
    shape = (301, 1003) if target.is_gpu else (7, 103)
    compare(target, [*jax_draws(shape), xla_draw("PHILOX", shape), xla_draw("THREE_FRY", shape)])


def check_curand_host(target: Target) -> None:
    randjit_device(target)
    count, offset = 600_002 if target.is_gpu else 1002, 6
    draws = []
    for call in curand.CALLS:
        want = curand.generate(target, call, SEED, offset, count)
        draws.append(Draw(Stream("curand_host", SEED, offset=offset), call.distribution, want))
    compare(target, draws)


def check_curand_device(target: Target) -> None:
    randjit_device(target)
    subsequence, offset = 5, 7
    wants = curand.draw_in_a_thread(target, SEED, subsequence, offset, 10_001)
    draws = []
    for call, want in zip(curand.CALLS, wants, strict=True):
        options: Any = {"call": call.on_device, "subsequence": subsequence, "offset": offset}
        draws.append(Draw(Stream("curand_device", SEED, **options), call.distribution, want))
    compare(target, draws)
