"""Runs all that needs a GPU, and writes the results as JSON while it goes.

The exit status is 0 if all that was asked for passed, 1 if something failed, and 3 if something did
not run or finish. A missed speed target is reported and is no failure.
"""

import argparse
import asyncio
import os
import platform
import re
import signal
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .host import PACK
from .jobs import run_jobs
from .results import FAILED, NOT_ASKED, PASSED, Cases, Report, not_run, tally, troubles
from .stages import STAGES, Setting, Stage
from .table import speed_table
from .target import TARGETS
from .worker import NotRun


async def run_stage(stage: Stage, setting: Setting, only: str, cases: Cases, until: float) -> None:
    try:
        jobs = stage.jobs(setting)
    except NotRun as reason:
        cases["all"] = not_run(str(reason))
        return
    except OSError as error:
        cases["all"] = {"status": FAILED, "output": str(error)}
        return
    listed = {name: not_run(NOT_ASKED) for job in jobs for name in job.names}
    cases.clear()
    cases.update(listed or {"all": not_run("it has no cases")})
    jobs = [replace(job, names=[n for n in job.names if re.search(only, n)]) for job in jobs]
    workers = 1 if stage.alone_on_the_gpu else setting.cores
    await run_jobs(jobs, cases, workers, until - time.monotonic())


async def keep_saving(report: Report) -> None:
    while True:
        report.save()
        await asyncio.sleep(0.5)


async def run_stages(
    stages: dict[str, Stage], setting: Setting, only: str, report: Report, seconds: float
) -> None:
    for name in report.cases:
        report.cases[name]["all"] = not_run("it was not reached" if name in stages else NOT_ASKED)
    task = asyncio.current_task()
    assert task is not None
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, task.cancel)
    saver = asyncio.create_task(keep_saving(report))
    per_share = seconds / sum(stage.share for stage in stages.values())
    until = time.monotonic()
    for name, stage in stages.items():
        start, cases = time.monotonic(), report.cases[name]
        until += stage.share * per_share
        try:
            await run_stage(stage, setting, only, cases, until)
        finally:
            report.seconds[name] = round(time.monotonic() - start)
            report.save()
            summary = f"{name}: {report.status(name)} ({tally(cases)}; {report.seconds[name]} s)"
            print(summary, *troubles(cases), sep="\n  ", flush=True)
    saver.cancel()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    add = parser.add_argument
    add("stages", nargs="*", metavar="STAGE", help=f"by default all: {', '.join(STAGES)}")
    add("--device", choices=TARGETS, default="cuda", help="any but cuda makes a rehearsal")
    add("--only", default="", metavar="REGEX", help="runs the cases whose names match")
    add("--seconds", type=float, default=570, help="the limit for all stages together")
    add("--out", type=Path, default=Path("gpu-check.json"))
    arguments = parser.parse_args()
    for name in arguments.stages:
        if name not in STAGES:
            parser.error(f"there is no stage {name}; the stages are {', '.join(STAGES)}")
    if not arguments.seconds > 0:
        parser.error(f"--seconds is {arguments.seconds}; it must be positive")
    if not os.access(arguments.out.resolve().parent, os.W_OK) or arguments.out.is_dir():
        parser.error(f"--out is {arguments.out}; it must be a file in a writable folder")
    try:
        re.compile(arguments.only)
    except re.error as error:
        parser.error(f"--only is no regular expression: {error}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    target, cores = TARGETS[arguments.device], len(os.sched_getaffinity(0))
    header = {
        "revision": (PACK / "REVISION").read_text().strip(),
        "ran_on": target.name,
        "python": platform.python_version(),
        "cores": cores,
    }
    report = Report(arguments.out, header, STAGES)
    stages = {name: STAGES[name] for name in STAGES if name in (arguments.stages or STAGES)}
    with tempfile.TemporaryDirectory() as scratch, suppress(asyncio.CancelledError):
        setting = Setting(target, Path(scratch), cores)
        asyncio.run(run_stages(stages, setting, arguments.only, report, arguments.seconds))
    if target.is_gpu and (table := speed_table(report.cases["speed"])):
        print("", *table, "", sep="\n")
    status = report.status_of_what_was_asked()
    whole = f"{'verdict' if target.is_gpu else 'rehearsal'}: {report.status_of_all()}"
    print(f"{whole}; of what was asked for: {status}; results: {arguments.out}")
    return {PASSED: 0, FAILED: 1}.get(status, 3)
