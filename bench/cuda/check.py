#!/usr/bin/env python3
"""Runs all that needs a GPU from a folder that scripts/gpu-check packed, and writes JSON.

The exit status is 1 if a check fails. A missed speed target is reported and is no failure.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any]
PACK = Path(__file__).resolve().parent
UNAVAILABLE = 77
# Seconds for each stage, eight minutes in all.
TEST_SECONDS, SANITIZER_SECONDS, BENCHMARK_SECONDS, FRAMEWORK_SECONDS = 200, 60, 100, 50
STREAM_SECONDS = 50
# The tests that cover edges, strides and windows, which is where a kernel would stray.
SANITIZED = {"core_test": "*Launch.*", "distributions_test": "*Invariance.AnyBox*"}
# A case, its rival, and the least ratio of our speed to the rival's.
TARGETS = [
    ("bits.u32", "constant", 0.95),
    ("uniform.f32", "constant", 0.95),
    ("bits.u32", "curand", 1.0),
    ("uniform.f32", "curand", 1.0),
    ("normal.f32", "curand", 1.0),
    ("normal.f32", "torch", 1.2),
    ("normal.bf16", "torch", 1.3),
    ("uniform.bf16", "torch", 1.3),
    ("bernoulli.bool", "torch", 1.3),
]


class Stage:
    """Runs commands that share one time limit."""

    def __init__(self, seconds: float, environment: dict[str, str]) -> None:
        self.deadline = time.monotonic() + seconds
        self.environment = environment

    def run(self, *command: str | Path, **variables: str) -> tuple[Json, str]:
        """The outcome, and what the command printed."""
        try:
            done = subprocess.run(
                command,
                env=self.environment | variables,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=self.deadline - time.monotonic(),
            )
        except subprocess.TimeoutExpired:
            return {"status": "failed", "reason": f"out of time: {command}"}, ""
        if done.returncode == 0:
            return {"status": "passed"}, done.stdout
        status = "skipped" if done.returncode == UNAVAILABLE else "failed"
        return {"status": status, "reason": (done.stdout + done.stderr)[-4000:].strip()}, ""

    def run_json(self, *command: str | Path) -> Json:
        outcome, printed = self.run(*command)
        return outcome | (json.loads(printed) if printed else {})


def run_tests(stage: Stage, device: str, scratch: Path) -> Json:
    workers = min(len(os.sched_getaffinity(0)), 8)

    def run_shard(program: Path, shard: int) -> tuple[Json, list[Json]]:
        report = scratch / f"{program.name}-{shard}.json"
        outcome, _ = stage.run(
            program,
            f"--gtest_filter=*/{device}",
            f"--gtest_output=json:{report}",
            "--gtest_brief=1",
            GTEST_TOTAL_SHARDS=str(workers),
            GTEST_SHARD_INDEX=str(shard),
        )
        suites = json.loads(report.read_text())["testsuites"] if report.exists() else []
        return outcome, [case for suite in suites for case in suite["testsuite"]]

    programs = sorted(PACK.glob("bin/*_test"))
    with ThreadPoolExecutor(workers) as pool:
        runs = [pool.submit(run_shard, each, n) for each in programs for n in range(workers)]
    results: Json = {"passed": [], "skipped": [], "failed": [], "errors": []}
    for outcome, cases in (run.result() for run in runs):
        if outcome["status"] != "passed":
            results["errors"].append(outcome["reason"])
        for case in cases:
            kind = "skipped" if case["result"] == "SKIPPED" else "passed"
            name = f"{case['classname']}.{case['name']}"
            results["failed" if "failures" in case else kind].append(name)
    passed = results["passed"] and not results["errors"]
    return {"status": "passed" if passed else "failed", **results}


def run_sanitizer(stage: Stage, device: str) -> Json:
    tool = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
    if device != "cuda" or tool is None:
        return {"status": "skipped", "reason": "it needs a GPU and compute-sanitizer"}
    for program, tests in SANITIZED.items():
        outcome, _ = stage.run(
            tool, "--error-exitcode=1", PACK / "bin" / program, f"--gtest_filter={tests}/cuda"
        )
        if outcome["status"] != "passed":
            break
    return outcome


def run_streams(stage: Stage, device: str) -> Json:
    """The foreign streams beside the real PyTorch, cuRAND and JAX."""
    if device != "cuda":
        return {"status": "skipped", "reason": "it needs a GPU"}
    outcome, printed = stage.run(sys.executable, PACK / "gpu_streams.py", PACK / "bin/randjit")
    return outcome | {"comparisons": printed.splitlines()}


def compare(seconds: Json) -> list[Json]:
    rows = []
    for case, rival, least in TARGETS:
        roof = min(seconds["constant"].values())
        theirs = roof if rival == "constant" else seconds[case].get(rival)
        if theirs is not None:
            ratio = theirs / seconds[case]["randjit"]
            row = {"case": case, "against": rival, "ratio": ratio, "target": least}
            rows.append(row | {"met": ratio >= least})
    return rows


def run_benchmarks(stage: Stage, device: str) -> Json:
    options = ["--device", device, *([] if device == "cuda" else ["--kib", "16", "--calls", "1"])]
    results = stage.run_json(PACK / "bin/gpu_bench", *options)
    if results["status"] != "passed":
        return results
    for peer in ("torch", "jax"):
        results[peer] = stage.run_json(sys.executable, PACK / "peers.py", peer, *options)
        for case, seconds in results[peer].pop("seconds", {}).items():
            results["seconds"][case][peer] = seconds
    return results | {"ratios": compare(results["seconds"])}


def open_device(device: str, environment: dict[str, str], scratch: Path) -> Json:
    """Falls back on the packed NVRTC, by adding it to `environment`, if the host has none."""
    probe = [str(PACK / "bin/gpu_bench"), "--device", device, "--kib", "1", "--calls", "1"]
    outcome, _ = Stage(20, environment).run(*probe)
    if "NVRTC" in outcome.get("reason", "") and (PACK / "nvrtc.tar.xz").exists():
        with tarfile.open(PACK / "nvrtc.tar.xz") as archive:
            archive.extractall(scratch)
        environment["RANDJIT_NVRTC"] = str(scratch)
        outcome, _ = Stage(20, environment).run(*probe)
    return outcome


def check(device: str, scratch: Path) -> Json:
    environment = os.environ | {
        "RANDJIT_CACHE_DIR": str(scratch / "test-cache"),
        "RANDJIT_TEST_SOURCE_DIR": str(PACK),
        "RANDJIT_TEST_BINARY_DIR": str(scratch),
    }
    stages = {"device": open_device(device, environment, scratch)}
    if stages["device"]["status"] == "passed":
        stages["tests"] = run_tests(Stage(TEST_SECONDS, environment), device, scratch)
        stages["sanitizer"] = run_sanitizer(Stage(SANITIZER_SECONDS, environment), device)
        stages["streams"] = run_streams(Stage(STREAM_SECONDS, environment), device)
        stages["benchmarks"] = run_benchmarks(Stage(BENCHMARK_SECONDS, environment), device)
        frameworks = Stage(FRAMEWORK_SECONDS, environment)
        for name in ("torch", "jax"):
            script = PACK / "frameworks.py"
            stages[name], _ = frameworks.run(sys.executable, script, name, "--device", device)
    return stages


def print_summary(stages: Json) -> None:
    for name, stage in stages.items():
        kinds = [kind for kind in ("passed", "skipped", "failed") if kind in stage]
        detail = stage.get("reason") or ", ".join(f"{len(stage[kind])} {kind}" for kind in kinds)
        print(f"{name}: {stage['status']}" + (f" ({detail})" if detail else ""))
        for failed in stage.get("failed", []):
            print(f"  {failed}")
        for row in stage.get("ratios", []):
            print("  {case}: {ratio:.2f} times {against}, target {target}".format(**row))


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    parser.add_argument("--device", choices=["cuda", "reference"], default="cuda")
    parser.add_argument("--out", type=Path, default=Path("gpu-check.json"))
    arguments = parser.parse_args()
    if not os.access(arguments.out.resolve().parent, os.W_OK) or arguments.out.is_dir():
        parser.error(f"--out is {arguments.out}; it must be a file in a writable folder")
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        stages = check(arguments.device, Path(scratch))
    passed = all(stage["status"] != "failed" for stage in stages.values())
    results = {
        "revision": (PACK / "REVISION").read_text().strip(),
        "ran_on": arguments.device,
        "passed": passed,
        "elapsed_seconds": round(time.monotonic() - start),
    }
    arguments.out.write_text(json.dumps(results | stages, indent=2) + "\n")
    print_summary(stages)
    print(f"results: {arguments.out}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
