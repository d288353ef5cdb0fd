"""Times our fills and cuRAND's with randjit_bench, and PyTorch's and JAX's in the same way."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from .frameworks import require_jax_device, torch_device
from .host import PACKAGE, joined, library_path_for_programs
from .target import Target
from .worker import NotRun, report_figures

Fills = dict[str, Callable[[], Any]]
# randjit_bench's subjects, by the bytes of an element.
SUBJECTS = {
    4: ("constant u32", "bits u32", "uniform f32", "normal f32", "launch f32"),
    2: ("uniform bf16", "normal bf16"),
    1: ("bernoulli bool",),
}
BATCHES = 5


def bytes_and_calls(target: Target) -> tuple[int, int]:
    return (1 << 30, 20) if target.is_gpu else (1 << 12, 1)


def run_bench(pattern: str, elements: int) -> Any:
    path = joined(os.environ.get("LD_LIBRARY_PATH"), library_path_for_programs())
    command = [
        str(PACKAGE / "bin/randjit_bench"),
        f"--benchmark_filter={pattern}",
        f"--elements={elements}",
        f"--benchmark_repetitions={BATCHES}",
        "--benchmark_min_time=0.005",
        "--benchmark_format=json",
    ]
    environment = os.environ | {"LD_LIBRARY_PATH": path}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if "Failed to match" in done.stderr:
        raise NotRun("there is no GPU to time")
    if done.returncode != 0:
        errors = re.findall(r'"error_message": (.*)', done.stdout)
        raise RuntimeError(f"randjit_bench ended with {done.returncode}: {errors} {done.stderr}")
    return json.loads(done.stdout)


def keep_best(figures: Any, peer: str, row: Any) -> None:
    seconds = row["real_time"] / 1e9
    name = row["name"].split("/")[0].replace(" ", ".").replace("constant.u32", "constant")
    if name == "launch.f32":
        times, peer = figures, "launch_overhead_seconds"
    else:
        times = figures["seconds"].setdefault(name, {})
    times[peer] = min(seconds, times.get(peer, seconds))


def check_randjit_and_curand(target: Target) -> None:
    size, _ = bytes_and_calls(target)
    device = "cuda:0" if target.device == "cuda" else target.device
    figures: Any = {"bytes": size, "seconds": {}}
    # cuRAND comes last, so that a failure in it costs none of our own figures.
    runs = [("randjit", "(philox4x32_10|lines|without)", each) for each in SUBJECTS]
    for owner, ways, element_bytes in (*runs, ("cuRAND", "", 4)):
        pattern = f"^({'|'.join(SUBJECTS[element_bytes])})/{owner} {device}/{ways}"
        if owner == "cuRAND" and device not in ("cpu", "cuda:0"):
            break
        report = run_bench(pattern, size // element_bytes)
        figures["device"] = report["context"][device]
        for row in report["benchmarks"]:
            if row["run_type"] == "iteration" and not row.get("error_occurred"):
                keep_best(figures, owner.lower(), row)
        report_figures(figures)
    if "curand" not in figures["seconds"]["bits.u32"]:
        raise NotRun("cuRAND cannot run here, so only randjit was timed")


def time_fills(target: Target, version: str, fills: Fills, wait: Callable[[Any], Any]) -> None:
    _, calls = bytes_and_calls(target)
    seconds = {}
    for name, fill in fills.items():
        wait(fill())
        batches = []
        for _ in range(BATCHES):
            start = time.perf_counter()
            for _ in range(calls):
                result = fill()
            wait(result)
            batches.append(time.perf_counter() - start)
        seconds[name] = min(batches) / calls
        report_figures({"version": version, "seconds": seconds})


def check_torch(target: Target) -> None:
    import torch

    size, _ = bytes_and_calls(target)
    memory = torch.empty(size, dtype=torch.uint8, device=torch_device(target))
    fills: Fills = {
        "constant": partial(memory.view(torch.float32).fill_, 1.1),
        "bits.u32": memory.view(torch.int32).random_,
        "uniform.f32": memory.view(torch.float32).uniform_,
        "normal.f32": memory.view(torch.float32).normal_,
        "uniform.bf16": memory.view(torch.bfloat16).uniform_,
        "normal.bf16": memory.view(torch.bfloat16).normal_,
        "bernoulli.bool": partial(memory.view(torch.bool).bernoulli_, 0.5),
    }
    time_fills(
        target, torch.__version__, fills, lambda _: target.is_gpu and torch.cuda.synchronize()
    )


def check_jax(target: Target) -> None:
    import jax

    require_jax_device(target)
    size, _ = bytes_and_calls(target)
    key = jax.random.key(1)

    def compiled(sampler: Callable[..., Any], count: int, **options: str) -> Callable[[], Any]:
        return partial(jax.jit(partial(sampler, shape=(count,), **options)), key)

    fills = {
        "bits.u32": compiled(jax.random.bits, size // 4),
        "uniform.f32": compiled(jax.random.uniform, size // 4),
        "normal.f32": compiled(jax.random.normal, size // 4),
        "uniform.bf16": compiled(jax.random.uniform, size // 2, dtype="bfloat16"),
        "normal.bf16": compiled(jax.random.normal, size // 2, dtype="bfloat16"),
        "bernoulli.bool": compiled(jax.random.bernoulli, size),
    }
    time_fills(target, jax.__version__, fills, jax.block_until_ready)
