"""What needs a process of its own: compiling, importing, and the GPU's benchmark."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import randjit as rj
from native import BUILD
from rows import Effort, Figure, Figures, Row, faster, limit

SIMPLE_MS, REJECTION_MS, CACHED_MS = 30, 100, 1
KERNELS = [
    ("bits", "u32", SIMPLE_MS),
    ("uniform", "f32", SIMPLE_MS),
    ("normal", "f32", SIMPLE_MS),
    ("normal", "f64", SIMPLE_MS),
    ("exponential", "f32", SIMPLE_MS),
    ("bernoulli(0.3)", "bool", REJECTION_MS),
    ("integers(0, 1000)", "i32", REJECTION_MS),
    ("truncated_normal(0, 1, -2, 2)", "f32", REJECTION_MS),
    ("gamma(2.5)", "f32", REJECTION_MS),
    ("gamma(2.5)", "f64", REJECTION_MS),
    ("beta(2, 5)", "f32", REJECTION_MS),
    ("poisson(100)", "i32", REJECTION_MS),
    ("binomial(100, 0.3)", "i32", REJECTION_MS),
]
TIMED = """
import sys, time, numpy
exec(sys.argv[1])
start = time.process_time()
exec(sys.argv[2])
print(1e3 * (time.process_time() - start))
"""
# Another kernel goes first, so that the compiler's own start is not counted.
STARTED = "import randjit as rj; rj.prepare('bits', 64, 'u32', engine=rj.engines()[1])"


def fresh_ms(setup: str, code: str, repeats: int, **settings: str) -> Figure:
    command = [sys.executable, "-c", TIMED, setup, code]
    outputs = (subprocess.check_output(command, env=os.environ | settings) for _ in range(repeats))
    return Figure(min(map(float, outputs)), "ms")


def compile_times(setup: str, spec: str, dtype: str, effort: Effort) -> Figures:
    timed = partial(fresh_ms, setup, f"rj.prepare({spec!r}, 2**14, {dtype!r})")
    cold = timed(effort.processes, RANDJIT_CACHE_BYTES="0")
    with tempfile.TemporaryDirectory() as folder:
        # The first process fills the cache.
        cached = timed(1 + effort.processes, RANDJIT_CACHE_DIR=folder, RANDJIT_CACHE_BYTES="")
    return {"compile": cold, "from the disk cache": cached}


def compile_rows() -> Iterator[Row]:
    for spec, dtype, most_ms in KERNELS:
        checks = [limit("compile", most_ms), limit("from the disk cache", CACHED_MS)]
        measure = partial(compile_times, STARTED, spec, dtype)
        yield Row("compile", f"{spec} {dtype}", None, measure, checks)
    measure = partial(compile_times, "import randjit as rj", "normal", "f32")
    yield Row("compile", "normal f32, first in its process", None, measure, [limit("compile", 50)])


def import_row() -> Row:
    def measure(effort: Effort) -> Figures:
        return {"time": fresh_ms("", "import randjit", effort.processes)}

    return Row("import", "`import randjit`, after NumPy", None, measure, [limit("time", 50)])


@cache
def gpu_results() -> Any:
    if not any(device.available and device.name == "cuda:0" for device in rj.devices()):
        return None
    return json.loads(subprocess.check_output([BUILD / "bin/gpu_bench"]))


def gpu_figures(results: Any, case: str) -> Figures:
    """`results` are gpu_bench's, where each case fills the same gibibyte of 32-bit elements."""

    def figure(row: str, contender: str) -> Figure:
        if results is None:
            return Figure(None, via="there is no GPU")
        if contender not in results["seconds"][row]:
            return Figure(None, via="cuRAND is not installed")
        return Figure(results["seconds"][row][contender] * 1e9 / (results["bytes"] / 4))

    return {
        "randjit": figure(case, "randjit"),
        "cuRAND": figure(case, "curand"),
        "store floor": figure("constant", "randjit"),
    }


def gpu_rows() -> Iterator[Row]:
    def measure(case: str, _: Effort) -> Figures:
        return gpu_figures(gpu_results(), case)

    checks = [
        faster("× cuRAND", "randjit", "cuRAND", times=1),
        faster("× store floor", "randjit", "store floor"),
    ]
    for case in ("bits.u32", "uniform.f32", "normal.f32"):
        yield Row("gpu", case.replace(".", " "), 2**28, partial(measure, case), checks)


def rows() -> list[Row]:
    return [*compile_rows(), import_row(), *gpu_rows()]
