"""A small first call is interpreted while its kernel compiles."""

import os
import subprocess
import sys

import pytest

CALLS = """
import randjit as rj
def calls():
    key = rj.key(1)
    arrays = rj.normal(key, 16), rj.gamma(key, 9, 0.4), rj.sample("poisson(x)", key, x=[1, 90])
    return [array.tolist() for array in arrays]
"""


def run(code, waits):
    settings = {"RANDJIT_CACHE_BYTES": "0", "RANDJIT_WAIT_FOR_COMPILER": "1" if waits else "0"}
    command = [sys.executable, "-c", CALLS + code]
    return subprocess.check_output(command, env=os.environ | settings, timeout=300)


def test_values_are_the_same_before_and_after_the_compile():
    code = """
import time
first = calls()
for _ in range(100):
    time.sleep(0.01)
    assert calls() == first
print(first)
"""
    assert run(code, waits=False) == run("print(calls())", waits=True)


@pytest.mark.parametrize("pause", [0, 0.003, 0.01, 0.02, 0.04])
def test_a_process_may_end_during_the_compile(pause):
    assert run(f"import time; calls(); time.sleep({pause}); print(1)", waits=False) == b"1\n"


def test_a_child_that_is_forked_during_the_compile_works():
    code = """
import os
first = calls()
if os.fork() == 0:
    os._exit(int(calls() != first or rj.normal(rj.key(1), 10**6)[:16].tolist() != first[0]))
print(os.wait()[1])
"""
    assert run(code, waits=False) == b"0\n"
