"""The real cuRAND's Philox, through its host API and its device API."""

from ctypes import byref, c_double, c_float, c_size_t, c_uint64, c_void_p
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .driver import Gpu, call, compile_for, cuda_library
from .host import cuda_files
from .target import Target
from .worker import NotRun

PHILOX = 161


class Call(NamedTuple):
    distribution: str
    dtype: str
    on_device: str
    on_host: str


CALLS = [
    Call("bits", "uint32", "curand", "curandGenerate"),
    Call("uniform", "float32", "curand_uniform", "curandGenerateUniform"),
    Call("uniform", "float64", "curand_uniform_double", "curandGenerateUniformDouble"),
    Call("normal", "float32", "curand_normal", "curandGenerateNormal"),
    Call("normal", "float64", "curand_normal_double", "curandGenerateNormalDouble"),
]

KERNEL = """
extern "C" __global__ void draw_{call}(decltype({call}((curandStatePhilox4_32_10_t*)0))* out) {{
  curandStatePhilox4_32_10_t state;
  curand_init({seed}ULL, {subsequence}, {offset}, &state);
  for (int n = 0; n < {count}; ++n) out[n] = {call}(&state);
}}
"""


def generate(target: Target, what: Call, seed: int, offset: int, count: int) -> NDArray[Any]:
    """A rehearsal uses cuRAND's generator for the CPU."""
    curand, generator, out = cuda_library("curand"), c_void_p(), np.empty(count, what.dtype)
    create = "curandCreateGenerator" if target.is_gpu else "curandCreateGeneratorHost"
    call(curand, create, byref(generator), PHILOX)
    call(curand, "curandSetPseudoRandomGeneratorSeed", generator, c_uint64(seed))
    call(curand, "curandSetGeneratorOffset", generator, c_uint64(offset))
    real = c_double if what.dtype == "float64" else c_float
    params = [real(0), real(1)] if what.distribution == "normal" else []

    def write(address: c_uint64) -> None:
        call(curand, what.on_host, generator, address, c_size_t(count), *params)

    if target.is_gpu:
        Gpu(0).fill(out, write)
    else:
        write(c_uint64(out.ctypes.data))
    call(curand, "curandDestroyGenerator", generator)
    return out


def draw_in_a_thread(
    target: Target, seed: int, subsequence: int, offset: int, count: int
) -> list[NDArray[Any]]:
    """The values of each of `CALLS`. A rehearsal only compiles."""
    headers = cuda_files("include/curand_kernel.h")
    if not headers:
        raise NotRun("there is no curand_kernel.h")
    kernel = partial(KERNEL.format, seed=seed, subsequence=subsequence, offset=offset, count=count)
    source = "#include <curand_kernel.h>\n" + "".join(kernel(call=each.on_device) for each in CALLS)
    includes = [headers[0].parent, *cuda_files("include/cccl"), *cuda_files("include")]
    gpu = Gpu(0) if target.is_gpu else None
    code = compile_for(gpu.arch() if gpu else "sm_90", source, includes)
    if gpu is None:
        raise NotRun("cuRAND's kernels compiled, and only a GPU can run them")
    outs = [np.empty(count, each.dtype) for each in CALLS]
    for each, out in zip(CALLS, outs, strict=True):
        gpu.fill(out, partial(gpu.run_one_thread, code, f"draw_{each.on_device}"))
    return outs
