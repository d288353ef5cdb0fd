"""Times our fills and cuRAND's with gpu_bench, and PyTorch's and JAX's in the same way."""

import json
import os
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
UNAVAILABLE = 77
# As in gpu_bench.
BATCHES = 5


def bytes_and_calls(target: Target) -> tuple[int, int]:
    return (1 << 30, 20) if target.is_gpu else (1 << 12, 1)


def check_randjit_and_curand(target: Target) -> None:
    size, calls = bytes_and_calls(target)
    options = ["--device", target.device, "--kib", str(size >> 10), "--calls", str(calls)]
    path = joined(os.environ.get("LD_LIBRARY_PATH"), library_path_for_programs())
    figures: Any = {}
    with subprocess.Popen(
        [PACKAGE / "bin/gpu_bench", "--progress", *options],
        env=os.environ | {"LD_LIBRARY_PATH": path},
        stdout=subprocess.PIPE,
    ) as bench:
        for line in bench.stdout or ():
            figures = json.loads(line)
            report_figures(figures)
    if bench.returncode == UNAVAILABLE:
        raise NotRun("there is no GPU to time")
    if bench.returncode != 0:
        raise RuntimeError(f"gpu_bench ended with status {bench.returncode}")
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
