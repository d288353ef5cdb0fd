"""Runs processes that each serve many cases, and records each case as it ends.

They all report as GoogleTest does. Within a case, a line that starts with `figures ` holds JSON.
"""

import asyncio
import json
import os
import re
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from .results import FAILED, NOT_RUN, PASSED, UNFINISHED, Cases, not_run

MARK = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([^\s,]+)")
ENDINGS = {"OK": PASSED, "FAILED": FAILED, "SKIPPED": NOT_RUN}
# A fault on the GPU fails all that the process does afterwards.
FAULT = re.compile("CUDA[_ ]error", re.IGNORECASE)
KEPT_CHARACTERS = 3000


@dataclass
class Job:
    names: list[str]
    # The command that runs some of those cases.
    command: Callable[[list[str]], Sequence[str]]
    environment: dict[str, str] = field(default_factory=dict)
    # A line by which the process says that it checked nothing, whatever its cases report.
    disclaimer: str | None = None


class Transcript:
    """Turns one process's lines into results."""

    def __init__(self, names: list[str], cases: Cases) -> None:
        self.waiting = list(names)
        self.cases = cases
        self.current: str | None = None
        self.tail = ""
        self.faulted = False

    def read(self, line: str) -> None:
        self.tail = (self.tail + line)[-KEPT_CHARACTERS:]
        mark = MARK.search(line)
        word, name = mark.groups() if mark else ("", "")
        if word == "RUN" and name in self.waiting:
            self.waiting.remove(name)
            self.current = name
            self.cases[name] = {"status": UNFINISHED}
        elif self.current is not None:
            case = self.cases[self.current]
            if word in ENDINGS and name == self.current:
                case["status"] = ENDINGS[word]
                self.faulted = word == "FAILED" and bool(FAULT.search(case.get("output", "")))
                self.current = None
            elif line.startswith("figures "):
                case["figures"] = json.loads(line.removeprefix("figures "))
            else:
                case["output"] = (case.get("output", "") + line)[-KEPT_CHARACTERS:]


async def run_process(job: Job, names: list[str], cases: Cases) -> list[str]:
    """Gives the cases that a crash or a fault has left for a fresh process."""
    process = await asyncio.create_subprocess_exec(
        *job.command(names),
        env=os.environ | job.environment,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
        limit=1 << 26,
    )
    assert process.stdout is not None
    transcript = Transcript(names, cases)
    try:
        async for data in process.stdout:
            line = data.decode(errors="replace")
            if job.disclaimer and re.search(job.disclaimer, line):
                cases.update({name: not_run(line) for name in names})
                return []
            transcript.read(line)
            if transcript.faulted:
                return transcript.waiting
        code = await process.wait()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()

    ended = {"status": FAILED, "output": f"{transcript.tail}The process ended with status {code}."}
    if transcript.current is not None:
        cases[transcript.current] |= ended
        return transcript.waiting
    if transcript.waiting or (code and all(cases[name]["status"] != FAILED for name in names)):
        cases[f"the process of {names[0]}"] = ended
        cases.update({name: not_run("its process ended first") for name in transcript.waiting})
    return []


async def run_jobs(jobs: list[Job], cases: Cases, workers: int, seconds: float) -> None:
    """When time runs out, `cases` keeps all that has been seen."""
    cases.update({name: not_run("time ran out first") for job in jobs for name in job.names})
    free = asyncio.Semaphore(workers)

    async def run_job(job: Job) -> None:
        async with free:
            names = job.names
            while names:
                try:
                    names = await run_process(job, names, cases)
                except (OSError, ValueError) as error:
                    cases[f"the process of {names[0]}"] = {"status": FAILED, "output": repr(error)}
                    return

    with suppress(TimeoutError):
        async with asyncio.timeout(seconds), asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(run_job(job))
