"""Times the Python package beside NumPy and PyTorch, on one thread.

PYTHONPATH=build/python build/venv/bin/python bench/python/speed.py
"""

import subprocess
import sys
import time
import timeit
from typing import Any

import numpy as np
import randjit as rj
import randjit.torch
import torch

LARGE = 1 << 24


def race(names: dict[str, Any], calls: int, rounds: int, *statements: str) -> list[float]:
    """Each statement's least CPU seconds a call, over interleaved rounds."""
    timers = [timeit.Timer(code, timer=time.thread_time, globals=names) for code in statements]
    laps = [[timer.timeit(calls) / calls for timer in timers] for _ in range(rounds + 1)]
    return [min(column) for column in zip(*laps[1:], strict=True)]


def small_fills(names: dict[str, Any]) -> None:
    names = {**names, "out": np.empty(16, np.float32), "plan": rj.prepare("normal", 16)}
    statements = (
        "plan.fill(out, key)",
        "rj.fill(out, 'normal', key)",
        "rj.fill(out, 'normal', key, std=0.02)",
        "rj.fill(out, 'normal() * s', key, s=0.02)",
        "rj.normal(key, 16)",
        "numpy.standard_normal(out=out, dtype=np.float32)",
    )
    for code, seconds in zip(statements, race(names, 2000, 40, *statements), strict=True):
        print(f"16 elements, {code}: {seconds * 1e6:.2f} us")


def against_torch(names: dict[str, Any]) -> None:
    for dtype in (torch.float32, torch.bfloat16):
        names = {**names, "x": torch.empty(LARGE, dtype=dtype)}
        ours, theirs = race(names, 1, 5, "rjt.fill_(x, 'normal', key)", "x.normal_()")
        print(f"2^24 {dtype}: fill_ {ours * 1e3:.1f} ms, {theirs / ours:.1f} times normal_")


def column_shard(names: dict[str, Any]) -> None:
    names = {**names, "x": rj.normal(names["key"], (LARGE // 1024, 1024))}
    dense, shard = race(
        names,
        1,
        15,
        "rj.fill(x, 'normal', key, threads=1)",
        "rj.fill(x, 'normal', key, threads=1, global_shape=(len(x), 8192), start=(0, 2048))",
    )
    print(f"a column shard with rows of 1,024 takes {shard / dense:.2f} of a dense fill's time")


def allocation(names: dict[str, Any]) -> None:
    names = {**names, "x": rj.normal(names["key"], LARGE)}
    in_place, new = race(
        names, 1, 9, "rj.fill(x, 'normal', key, threads=1)", "rj.normal(key, x.size, threads=1)"
    )
    print(f"2^24 f32: {in_place * 1e3:.1f} ms in place, {new * 1e3:.1f} ms into a new array")


def importing() -> None:
    code = (
        "import numpy, time; t = time.thread_time(); import randjit; print(time.thread_time() - t)"
    )
    seconds = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))
    print(f"import randjit, after NumPy: {seconds * 1e3:.0f} ms")


def main() -> None:
    torch.set_num_threads(1)
    names = {
        "np": np,
        "rj": rj,
        "rjt": randjit.torch,
        "key": rj.key(42).fold_in(0),
        "numpy": np.random.default_rng(42),
    }
    for measure in (small_fills, against_torch, column_shard, allocation):
        measure(names)
    importing()


if __name__ == "__main__":
    main()
