"""What needs a process of its own: compiling, importing, and the GPU's benchmark."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

import native
import program
from monte_carlo import ASIAN, OPTION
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
start = time.perf_counter()
exec(sys.argv[2])
print(1e3 * (time.perf_counter() - start))
"""
# Another kernel goes first, so that the compiler's own start is not counted.
STARTED = "import randjit as rj; rj.prepare('bits', 64, 'u32', engine=rj.engines()[1])"


def fresh_ms(setup: str, code: str, repeats: int, **settings: str) -> Figure:
    command = [sys.executable, "-c", TIMED, setup, code]
    outputs = (subprocess.check_output(command, env=os.environ | settings) for _ in range(repeats))
    return Figure(min(map(float, outputs)), "ms")


def compile_times(setup: str, spec: str, dtype: str, effort: Effort) -> Figures:
    return call_times(setup, f"rj.prepare({spec!r}, 2**14, {dtype!r})", effort)


def call_times(setup: str, call: str, effort: Effort) -> Figures:
    timed = partial(fresh_ms, setup, call, RANDJIT_WAIT_FOR_COMPILER="1")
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
    call = f"rj.estimate({ASIAN!r}, rj.key(0), 1024, **{OPTION})"
    yield Row(
        "compile", "Asian option", None, partial(call_times, STARTED, call), [limit("compile", 500)]
    )
    for size, allowed_ms in ((10, None), (100, 2000)):
        parts = ", ".join(f"normal({n}, {1 + n % 3})" for n in range(size))
        measure = partial(compile_times, STARTED, f"mixture({[1] * size}, [{parts}])", "f32")
        checks = [limit("compile", allowed_ms)]
        yield Row("compile", f"mixture of {size} normals", None, measure, checks)
    measure = partial(compile_times, "import randjit as rj", "normal", "f32")
    yield Row("compile", "normal f32, first in its process", None, measure, [limit("compile", 50)])


def import_row() -> Row:
    def measure(effort: Effort) -> Figures:
        return {"time": fresh_ms("", "import randjit", effort.processes)}

    return Row("import", "`import randjit`, after NumPy", None, measure, [limit("time", 50)])


def first_call_rows() -> Iterator[Row]:
    def measure(call: str, effort: Effort) -> Figures:
        settings = {"RANDJIT_CACHE_BYTES": "0", "RANDJIT_WAIT_FOR_COMPILER": ""}
        return {"time": fresh_ms("import randjit as rj", call, effort.processes, **settings)}

    for name, rest in (("normal", ""), ("gamma", ", 2.5"), ("poisson", ", 100")):
        call = f"rj.{name}(rj.key(0), 16{rest})"
        yield Row("first-call", f"`{call}`", None, partial(measure, call), [limit("time", 10)])


def gpu_figures(subject: str, device: str, count: int) -> Figures:
    columns = {
        "randjit": native.entrants(subject, f"randjit {device}", native.DEFAULT_ENGINE),
        "best engine": native.entrants(subject, f"randjit {device}"),
        "cuRAND": native.entrants(subject, f"cuRAND {device}"),
        "store floor": native.entrants("constant u32", f"randjit {device}"),
    }
    if not columns["randjit"]:
        return dict.fromkeys(columns, Figure(None, via="there is no GPU"))
    names = {entrant.benchmark for group in columns.values() for entrant in group}
    timings = program.time(sorted(names), count, 1, 5)
    best = {
        column: min((timings[e.benchmark] for e in group), key=lambda t: t.nanoseconds or 0)
        for column, group in columns.items()
    }
    return {column: Figure(t.nanoseconds, via=t.why_not) for column, t in best.items()}


def gpu_rows() -> Iterator[Row]:
    def measure(subject: str, effort: Effort) -> Figures:
        return gpu_figures(subject, "cuda:0", min(2**28, effort.most_elements))

    checks = [
        faster("× cuRAND", "randjit", "cuRAND", times=1),
        faster("× store floor", "randjit", "store floor"),
    ]
    for subject in ("bits u32", "uniform f32", "normal f32"):
        yield Row("gpu", subject, 2**28, partial(measure, subject), checks)


def rows() -> list[Row]:
    return [*compile_rows(), *first_call_rows(), import_row(), *gpu_rows()]
