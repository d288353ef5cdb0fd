"""jax_threefry beside jax.random under jit, in turns on one core.

Usage: against_jax.py build/bin/streams_bench
"""

import json
import os
import subprocess
import sys
import time
from typing import Any

ROUNDS = 2


def randjit_rate(program: str, name: str, count: int) -> float:
    flags = [f"--benchmark_filter=jax_threefry_{name}/{count}/", "--benchmark_format=json"]
    report = json.loads(subprocess.run([program, *flags], capture_output=True, check=True).stdout)
    return float(report["benchmarks"][0]["stream"])


def jax_rate(jax: Any, name: str, count: int) -> float:
    """Elements per nanosecond of CPU time. Donating the output spares JAX a new one each call."""
    draw = getattr(jax.random, name)
    refill = jax.jit(lambda key, _: draw(key, (count,)), donate_argnums=1, keep_unused=True)
    key = jax.random.key(0)
    out = refill(key, draw(key, (count,))).block_until_ready()
    best = 0.0
    for _ in range(3 if count > 2**14 else 2000):
        start = time.process_time_ns()
        out = refill(key, out).block_until_ready()
        best = max(best, count / (time.process_time_ns() - start))
    return best


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    # Only now, so that JAX's threads inherit the core.
    import jax

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    print(f"JAX {jax.__version__}; elements per nanosecond")
    for name in ("bits", "normal"):
        for count in (2**14, 2**26):
            rates = [
                (randjit_rate(sys.argv[1], name, count), jax_rate(jax, name, count))
                for _ in range(ROUNDS)
            ]
            ours, theirs = map(max, zip(*rates, strict=True))
            print(f"{name:7}{count:9}  randjit {ours:.3f}  jax {theirs:.3f}  {ours / theirs:.1f}x")


if __name__ == "__main__":
    main()
