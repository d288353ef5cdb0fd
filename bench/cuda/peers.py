"""Times PyTorch's or JAX's fills as gpu_bench times ours, and prints the seconds as JSON."""

import argparse
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

Fills = dict[str, Callable[[], Any]]
Wait = Callable[[Any], Any]
UNAVAILABLE = 77


def torch_fills(size: int, on_gpu: bool) -> tuple[str, Fills, Wait]:
    import torch

    if on_gpu and not torch.cuda.is_available():
        raise ImportError("this PyTorch has no CUDA device")
    memory = torch.empty(size, dtype=torch.uint8, device="cuda" if on_gpu else "cpu")
    fills: Fills = {
        "constant": partial(memory.view(torch.float32).fill_, 1.1),
        "bits.u32": memory.view(torch.int32).random_,
        "uniform.f32": memory.view(torch.float32).uniform_,
        "normal.f32": memory.view(torch.float32).normal_,
        "uniform.bf16": memory.view(torch.bfloat16).uniform_,
        "normal.bf16": memory.view(torch.bfloat16).normal_,
        "bernoulli.bool": partial(memory.view(torch.bool).bernoulli_, 0.5),
    }
    return torch.__version__, fills, lambda _: torch.cuda.synchronize() if on_gpu else None


def jax_fills(size: int, on_gpu: bool) -> tuple[str, Fills, Wait]:
    import jax

    if on_gpu and jax.default_backend() != "gpu":
        raise ImportError("this JAX has no CUDA device")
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
    return jax.__version__, fills, jax.block_until_ready


def seconds_per_call(fill: Callable[[], Any], wait: Wait, calls: int) -> float:
    wait(fill())
    batches = []
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(calls):
            result = fill()
        wait(result)
        batches.append(time.perf_counter() - start)
    return min(batches) / calls


def main() -> int:
    peers = {"torch": torch_fills, "jax": jax_fills}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--kib", type=int, default=1 << 20)
    parser.add_argument("--calls", type=int, default=20)
    arguments = parser.parse_args()
    try:
        version, fills, wait = peers[arguments.peer](
            arguments.kib << 10, arguments.device == "cuda"
        )
    except ImportError as error:
        print(error, file=sys.stderr)
        return UNAVAILABLE
    seconds = {name: seconds_per_call(fill, wait, arguments.calls) for name, fill in fills.items()}
    print(json.dumps({"version": version, "seconds": seconds}))
    return 0


if __name__ == "__main__":
    sys.exit(main())
