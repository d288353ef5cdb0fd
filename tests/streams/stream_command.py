"""Runs requests through the `randjit` that is on PATH, which ctest points at the build."""

import json
import subprocess
from pathlib import Path
from typing import Any

import pytest

Request = dict[str, Any]

needs_x86_with_fma = pytest.mark.skipif(
    "fma" not in Path("/proc/cpuinfo").read_text().split(),
    reason="the peer's floats are matched as it computes them on x86-64 with FMA",
)


def run(request: Request, command: str, *flags: str) -> bytes:
    return subprocess.run(
        ["randjit", command, "-", *flags],
        input=json.dumps(request).encode(),
        stdout=subprocess.PIPE,
        check=True,
    ).stdout


def sample(request: Request, *flags: str) -> bytes:
    return run(request, "sample", "--out", "-", *flags)


def next_state(request: Request) -> Any:
    return json.loads(run(request, "next"))


def next_request(request: Request) -> Request:
    following: Request = json.loads(run(request, "next", "--request"))
    return following
