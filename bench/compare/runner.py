"""Runs rows in processes that have one core or all of them, and gathers the results."""

import multiprocessing
import os
import platform
import re
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

import against_frameworks
import against_mkl
import drop_in
import features
import monte_carlo
import processes
import program
import randjit as rj
import shapes
import tables
import training
from race import cores
from rows import Effort, Row


def all_rows() -> list[Row]:
    # The largest outputs come last, since their memory is kept.
    modules = (
        against_mkl,
        against_frameworks,
        drop_in,
        training,
        features,
        monte_carlo,
        processes,
        shapes,
    )
    return [row for module in modules for row in module.rows()]


def result_of(row: Row, effort: Effort) -> dict[str, Any]:
    start = time.process_time()
    figures = row.measure(effort)
    return {
        "id": row.id,
        "table": row.table,
        "name": row.name,
        "elements": row.count,
        "figures": {name: asdict(figure) for name, figure in figures.items()},
        "checks": {check.label: check.judge(figures) for check in row.checks},
        "cpu_seconds": round(time.process_time() - start, 2),
    }


def measure(ids: list[str], effort: Effort) -> list[dict[str, Any]]:
    rows = {row.id: row for row in all_rows()}
    results = []
    for name in ids:
        results.append(result_of(rows[name], effort))
        print(tables.line(results[-1]), flush=True)
    return results


def measure_on(allowed: set[int], rows: list[Row], effort: Effort) -> list[dict[str, Any]]:
    """In a new process, since a framework sizes its threads once, by the cores that it finds."""
    if not rows:
        return []
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, allowed)
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(measure, [row.id for row in rows], effort).result()
    finally:
        os.sched_setaffinity(0, before)


def describe_machine() -> dict[str, str]:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    code = rj.devices()[0].description
    facts = {"Processor": f"{(models or [platform.machine()])[0]} ({code}), {cores()} cores"}
    facts["MKL"] = program.context()["MKL"]
    packages = {"NumPy": "numpy", "PyTorch": "torch", "JAX": "jax", "Randompack": "randompack"}
    for name, package in packages.items():
        try:
            facts[name] = metadata.version(package)
        except metadata.PackageNotFoundError:
            facts[name] = f"skipped: {package} is not installed"
    gpus = [d.description for d in rj.devices() if d.available and d.name.startswith("cuda")]
    return facts | {"GPU": gpus[0] if gpus else "none"}


def run(rows: list[Row], effort: Effort) -> dict[str, Any]:
    start, machine = time.monotonic(), describe_machine()
    print("".join(f"{name}: {fact}\n" for name, fact in machine.items()), flush=True)
    allowed = os.sched_getaffinity(0)
    results = measure_on({max(allowed)}, [row for row in rows if not row.all_cores], effort)
    results += measure_on(allowed, [row for row in rows if row.all_cores], effort)
    machine["Duration"] = f"{time.monotonic() - start:.0f} s"
    if effort != Effort():
        machine["Warning"] = "this was a smoke test, so the sizes are not those named"
    return {"machine": machine, "rows": results}
