"""Compares the foreign streams with the real PyTorch, cuRAND and JAX on a GPU.

Usage: gpu_streams.py [RANDJIT [DEVICE]]. A peer that is missing, or sees no GPU, is reported as
skipped. Exits 1 if anything differs, and 77 if every peer was skipped.
"""

import ctypes
import ctypes.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SEED = 0x1234_5678_9ABC
# A GPU's f32 sine is good to about 2^-21 of the radius, which reaches 6.7.
NORMAL_ERROR = {"float32": 2e-5, "float64": 1e-14}
# JAX's GPU backend has its own log1p, and erfinv magnifies the difference in the tails.
JAX_NORMAL_ERROR = 1e-4


class Unavailable(Exception):
    """A peer cannot run here."""


@dataclass
class Case:
    request: dict[str, Any]
    want: NDArray[Any]
    tolerance: float = 0
    next_state: Any = None


def torch_cases() -> Iterator[Case]:
    import torch

    if not torch.cuda.is_available():
        raise Unavailable("PyTorch sees no GPU")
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
    for count in (1001, 3_000_001):
        for name, dtype, params, draw in calls:
            options = geometry | {"offset": generator.get_offset()}
            want = draw(torch.empty(count, dtype=getattr(torch, dtype), device="cuda"))
            request = {"stream": "torch_cuda", "seed": SEED, "options": options}
            request |= {"distribution": name, "params": params}
            tolerance = NORMAL_ERROR[dtype] if name == "normal" else 0
            yield Case(request, want.cpu().numpy(), tolerance, {"offset": generator.get_offset()})


def jax_cases() -> Iterator[Case]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    if jax.default_backend() != "gpu":
        raise Unavailable("JAX sees no GPU")
    key, shape = jax.random.key(42), (301, 1003)
    draws: list[tuple[str, dict[str, Any]]] = [("bits", {}), ("uniform", {}), ("normal", {})]
    draws += [("bernoulli", {"p": 0.3}), ("randint", {"minval": -5, "maxval": 99})]
    for partitionable in (True, False):
        for name, params in draws:
            with jax.threefry_partitionable(partitionable):
                want = np.asarray(getattr(jax.random, name)(key, shape=shape, **params))
            request = {"stream": "jax_threefry", "seed": 42, "distribution": name, "params": params}
            request["options"] = {"partitionable": partitionable}
            yield Case(request, want, JAX_NORMAL_ERROR if name == "normal" else 0)
    for algorithm in ("PHILOX", "THREE_FRY"):
        state = np.array([1, 2, 3, 4], np.uint32)
        choice = getattr(jax.lax.RandomAlgorithm, "RNG_" + algorithm)
        after, want = jax.lax.rng_bit_generator(state, shape, algorithm=choice)
        request = {"stream": "xla", "state": state.tolist(), "distribution": "bits"}
        request["options"] = {"algorithm": algorithm, "state_dtype": "u32"}
        yield Case(request, np.asarray(want), next_state=after.tolist())


# Each row is a distribution, a dtype, the device API's call and the host API's function.
CURAND_CALLS = [
    ("bits", "uint32", "curand", "curandGenerate"),
    ("uniform", "float32", "curand_uniform", "curandGenerateUniform"),
    ("uniform", "float64", "curand_uniform_double", "curandGenerateUniformDouble"),
    ("normal", "float32", "curand_normal", "curandGenerateNormal"),
    ("normal", "float64", "curand_normal_double", "curandGenerateNormalDouble"),
]


def curand_case(stream: str, name: str, options: dict[str, Any], want: NDArray[Any]) -> Case:
    request = {"stream": stream, "seed": SEED, "options": options, "distribution": name}
    return Case(request, want, NORMAL_ERROR[want.dtype.name] if name == "normal" else 0)


def call(function: Any, *arguments: Any) -> None:
    if status := function(*arguments):
        raise RuntimeError(f"{function.__name__} returned {status}")


def curand_library() -> ctypes.CDLL:
    """The toolkit's, or that of NVIDIA's wheel."""
    wheels = [path for folder in sys.path for path in Path(folder).glob("nvidia/*/lib/libcurand.*")]
    name = ctypes.util.find_library("curand") or next(iter(wheels), None)
    if name is None:
        raise Unavailable("there is no libcurand")
    return ctypes.CDLL(str(name))


def curand_host_cases() -> Iterator[Case]:
    curand = curand_library()
    generator = ctypes.c_void_p()
    philox = 161
    for name, dtype, _, function in CURAND_CALLS:
        if curand.curandCreateGenerator(ctypes.byref(generator), philox) != 0:
            raise Unavailable("cuRAND sees no GPU")
        call(curand.curandSetPseudoRandomGeneratorSeed, generator, ctypes.c_uint64(SEED))
        call(curand.curandSetGeneratorOffset, generator, ctypes.c_uint64(6))
        if curand.curandGenerateSeeds(generator) != 0:
            raise Unavailable("cuRAND sees no GPU")
        driver = ctypes.CDLL("libcuda.so.1")
        want = np.empty(600_002, dtype)
        memory, size = ctypes.c_uint64(), ctypes.c_size_t(want.nbytes)
        call(driver.cuMemAlloc_v2, ctypes.byref(memory), size)
        real = ctypes.c_double if dtype == "float64" else ctypes.c_float
        params = [real(0), real(1)] if name == "normal" else []
        call(getattr(curand, function), generator, memory, ctypes.c_size_t(want.size), *params)
        call(driver.cuMemcpyDtoH_v2, ctypes.c_void_p(want.ctypes.data), memory, size)
        call(driver.cuMemFree_v2, memory)
        call(curand.curandDestroyGenerator, generator)
        yield curand_case("curand_host", name, {"offset": 6}, want)


DEVICE_PROGRAM = """
#include <curand_kernel.h>
#include <cstdio>
__managed__ decltype(CALL((curandStatePhilox4_32_10_t*)nullptr)) values[10001];
__global__ void draw() {
  curandStatePhilox4_32_10_t state;
  curand_init(SEED, 5, 7, &state);
  for (auto& value : values) value = CALL(&state);
}
int main() {
  draw<<<1, 1>>>();
  if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) return 1;
  return std::fwrite(values, sizeof(values), 1, stdout) == 1 ? 0 : 1;
}
"""


def curand_device_cases() -> Iterator[Case]:
    if not shutil.which("nvcc") or not shutil.which("nvidia-smi"):
        raise Unavailable("it needs nvcc and a GPU")
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "draw.cu"), Path(folder, "draw")
        source.write_text(DEVICE_PROGRAM)
        for name, dtype, function, _ in CURAND_CALLS:
            flags = ["-arch=native", f"-DCALL={function}", f"-DSEED={SEED}ULL"]
            subprocess.run(["nvcc", *flags, source, "-o", program], check=True)
            want = np.frombuffer(subprocess.check_output([program]), dtype)
            options = {"call": function, "subsequence": 5, "offset": 7}
            yield curand_case("curand_device", name, options, want)


def difference(case: Case, randjit: str, device: str) -> str:
    """Empty if randjit agrees."""
    want = case.want
    text = json.dumps(case.request | {"dtype": want.dtype.name, "shape": want.shape}).encode()
    data = subprocess.check_output(
        [randjit, "sample", "-", "--device", device, "--out", "-"], input=text
    )
    got = np.frombuffer(data, want.dtype).astype(np.float64)
    error = float(np.max(np.abs(got - want.ravel())))
    same = error <= case.tolerance if case.tolerance else data == want.tobytes()
    if case.next_state is not None:
        state = json.loads(subprocess.check_output([randjit, "next", "-"], input=text))
        same = same and state == case.next_state
    report = f"largest error {error:.2g} in {text.decode()}"
    if same:
        print("ok", report)
    return "" if same else report


def main(randjit: str = "randjit", device: str = "cuda") -> int:
    results: list[str] = []
    for peer in (torch_cases, curand_host_cases, curand_device_cases, jax_cases):
        try:
            results += [difference(case, randjit, device) for case in peer()]
        except (ImportError, Unavailable) as reason:
            print(f"skipped {peer.__name__.removesuffix('_cases')}: {reason}")
    # Last, where a report that is cut short still shows them.
    for failure in filter(None, results):
        print("FAILED", failure)
    print(f"{results.count('')} of {len(results)} comparisons agree")
    if not results:
        return 77
    return 1 if any(results) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
