"""Runs randjit_bench, which times all that is native, and reads Google Benchmark's JSON."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import randjit as rj

BUILD = Path(rj.__file__).parents[2]
LAP_SECONDS = 0.002
SKIPPED = "skipped: "


@dataclass(frozen=True)
class Timing:
    nanoseconds: float | None
    """For an element, in the best repetition."""
    why_not: str = ""
    sample: Any = None


def run(*arguments: str) -> str:
    environment = {"MKLROOT": sys.prefix} | os.environ
    command = [str(BUILD / "bin/randjit_bench"), *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        errors = re.findall(r'"error_message": (.*)', done.stdout)
        raise RuntimeError(f"{command} ended with status {done.returncode}: {errors} {done.stderr}")
    return done.stdout


def without_size(name: str) -> str:
    return "/".join(name.split("/")[:3])


@cache
def names() -> list[str]:
    """Each is subject/owner/way."""
    return [without_size(line) for line in run("--benchmark_list_tests").splitlines()]


def report(chosen: Sequence[str], *options: str) -> Any:
    literal = (re.sub(r"[][().*+?^$|{}\\]", r"\\\g<0>", name) for name in chosen)
    pattern = f"^({'|'.join(literal)})/"
    return json.loads(run(f"--benchmark_filter={pattern}", "--benchmark_format=json", *options))


def context() -> Any:
    return report(["constant u32/stores/memset"], "--benchmark_min_time=0.0001")["context"]


def time(
    chosen: Sequence[str], count: int, threads: int, rounds: int, sampled: bool = False
) -> dict[str, Timing]:
    """The rounds are interleaved, so that all meet the same noise."""
    if not chosen:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        rows = report(
            chosen,
            f"--elements={count}",
            f"--threads={threads}",
            f"--benchmark_repetitions={rounds}",
            f"--benchmark_min_time={LAP_SECONDS}",
            "--benchmark_enable_random_interleaving",
            *([f"--samples={folder}"] if sampled else []),
        )["benchmarks"]
        laps = [row for row in rows if row["run_type"] == "iteration"]
        return {
            name: timing([row for row in laps if without_size(row["name"]) == name])
            for name in chosen
        }


def timing(laps: Sequence[Any]) -> Timing:
    if laps[0].get("error_occurred"):
        return Timing(None, laps[0]["error_message"].removeprefix(SKIPPED))
    sample = np.fromfile(laps[0]["label"]) if laps[0].get("label") else None
    return Timing(1e9 / max(lap["items_per_second"] for lap in laps), sample=sample)
