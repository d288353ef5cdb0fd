"""Threads, signals, forks, and other libraries in the same process."""

import multiprocessing
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import randjit as rj
from helpers import assert_same, run_python

KEY = rj.key(42)


def test_threads_share_a_generator() -> None:
    shared, alone = rj.Generator(KEY), rj.Generator(KEY)
    with ThreadPoolExecutor(8) as pool:
        drawn = set(pool.map(lambda _: rj.bits(shared, 1 << 14).tobytes(), range(200)))
    assert drawn == {rj.bits(alone, 1 << 14).tobytes() for _ in range(200)}


@pytest.mark.parametrize(("device", "size"), [("cpu", 1 << 28), ("reference", 1 << 22)])
def test_a_long_fill_lets_threads_run_and_answers_ctrl_c(device: str, size: int) -> None:
    out = np.zeros(size, np.float16)

    def interrupt_once_started() -> None:
        while not out[:8].any():
            pass
        signal.raise_signal(signal.SIGINT)

    # A process that was started in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_once_started, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        rj.fill(out, "gamma", KEY, alpha=0.9, device=device, threads=1)
    signal.signal(signal.SIGINT, before)
    assert not out[-8:].any()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_children_fill_although_forked_during_a_fill() -> None:
    expected = rj.normal(KEY, 1 << 20)
    done = threading.Event()

    def keep_filling() -> None:
        while not done.is_set():
            rj.normal(KEY, 1 << 20)

    thread = threading.Thread(target=keep_filling)
    thread.start()
    try:
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            results = pool.starmap_async(rj.normal, [(KEY, 1 << 20)] * 6, 1).get(timeout=120)
    finally:
        done.set()
        thread.join()
    for values in results:
        assert_same(values, expected)


def test_python_exits_while_daemon_threads_fill() -> None:
    run_python("""
import threading, randjit as rj
started = threading.Barrier(5)
def work():
    rj.normal(rj.key(0), 1 << 16)
    started.wait()
    while True:
        rj.normal(rj.key(0), 1 << 16)
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
started.wait()
""")


def test_importing_brings_in_no_framework() -> None:
    loaded = run_python("import sys, randjit; print(*sys.modules)").split()
    assert not {"jax", "torch", "triton", "numba", "dask", "ml_dtypes"} & set(loaded)


OURS = """
import os
os.environ["RANDJIT_CACHE_BYTES"] = "0"
import randjit as rj
assert rj.bits(rj.key(0), 1)[0] == 0x6627E8D5
"""
THEIRS = """
import torch, triton, jax, numba
assert jax.jit(lambda x: x + 1)(1) == numba.njit(lambda x: x + 1)(1) == torch.ones(2).sum()
"""


@pytest.mark.parametrize("code", [OURS + THEIRS, THEIRS + OURS], ids=["before", "after"])
def test_other_llvms_share_the_process(code: str) -> None:
    assert run_python(code + "print(rj.normal(rj.key(0), 1)[0], rj.compile_count())").split() == [
        str(rj.normal(rj.key(0), 1)[0]),
        "2",
    ]


def test_no_llvm_is_exported_or_needed() -> None:
    rj.normal(KEY, 1)
    maps = Path("/proc/self/maps").read_text()
    assert "libLLVM" not in maps
    libraries = {line.split(None, 5)[5] for line in maps.splitlines() if "/librandjit" in line}
    assert any("librandjit_llvm" in library for library in libraries)
    for library in libraries:
        symbols = subprocess.check_output(["nm", "-DC", "--defined-only", library], text=True)
        assert " llvm::" not in symbols and " LLVM" not in symbols
