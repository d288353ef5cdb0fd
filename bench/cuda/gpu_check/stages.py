"""The stages, most valuable first, and the jobs that each is made of."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from .host import PACK, PACKAGE, cuda_files, joined, library_path_for_programs
from .jobs import Job
from .target import Target
from .worker import NotRun, case_names

# The tests that cover edges, strides and windows, which is where a kernel would stray.
SANITIZED = {
    "core_test": ["*Launch.*", "*Cubes.*"],
    "distributions_test": [
        "*Invariance.AnyBox*",
        "*Invariance.Transposed*",
        "*Invalid.*",
        "*Draw.Tallies*",
    ],
    "discrete_test": ["*Parts.*"],
}


@dataclass
class Setting:
    target: Target
    scratch: Path
    cores: int

    def environment(self, more_libraries: str = "") -> dict[str, str]:
        stand_in = PACKAGE / "stand-in" if self.target.name == "stand-in" else None
        return {
            "LD_LIBRARY_PATH": joined(stand_in, os.environ.get("LD_LIBRARY_PATH"), more_libraries),
            # Where the C++ tests keep their kernels too, so that each is compiled once.
            "RANDJIT_CACHE_DIR": str(self.scratch / "test-cache"),
            "RANDJIT_TEST_BINARY_DIR": str(self.scratch),
            "RANDJIT_TEST_SOURCE_DIR": str(PACK),
        }


def divided(job: Job, parts: int) -> list[Job]:
    return [replace(job, names=job.names[n::parts]) for n in range(min(parts, len(job.names)))]


def gtest_job(setting: Setting, program: str, patterns: list[str], **variables: str) -> Job:
    environment = setting.environment(library_path_for_programs()) | variables

    def command(names: list[str]) -> list[str]:
        options = ["--gtest_color=no", "--gtest_filter=" + ":".join(names)]
        return [str(PACKAGE / "bin" / program), *options]

    listing = subprocess.run(
        [*command(patterns), "--gtest_list_tests"],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if listing.returncode != 0:
        raise OSError(f"{program} does not start: {listing.stderr}")
    names, suite = [], ""
    for line in listing.stdout.splitlines():
        if line.startswith(" "):
            names.append(suite + line.split()[0])
        elif line:
            suite = line.split()[0]
    if not names:
        raise OSError(f"{program} has no test that matches {patterns}")
    return Job(names, command, environment)


def python_job(setting: Setting, module: str) -> Job:
    environment = setting.environment() | {
        "PYTHONPATH": joined(PACK, os.environ.get("PYTHONPATH")),
        # Several processes share the GPU.
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    if not setting.target.is_gpu:
        environment["JAX_PLATFORMS"] = "cpu"
    worker = [sys.executable, "-P", "-u", "-m", "gpu_check.worker", setting.target.name]
    return Job(case_names(module), lambda names: worker + names, environment)


def require_the_package() -> None:
    if not (PACKAGE / f"_core{sysconfig.get_config_var('EXT_SUFFIX')}").exists():
        packed = ", ".join(path.name for path in PACKAGE.glob("_core*.so"))
        raise NotRun(
            f"the pack has {packed}, which Python {sysconfig.get_python_version()} cannot load; "
            "pack again with RANDJIT_PYTHON set to this version"
        )


def digests(setting: Setting) -> list[Job]:
    device = setting.target.suite
    job = gtest_job(setting, "freeze_test", ["Each/*"], RANDJIT_TEST_EACH_DIGEST_ON=device)
    return divided(job, setting.cores)


def speed(setting: Setting) -> list[Job]:
    """One process each, in turn: a framework keeps the memory that it has used."""
    job = python_job(setting, "speed")
    return divided(job, len(job.names))


def frameworks(setting: Setting) -> list[Job]:
    require_the_package()
    parts = {"package": 1, "torch": 4, "jax": 2}
    return [
        job
        for module, most in parts.items()
        for job in divided(python_job(setting, module), min(most, setting.cores))
    ]


def streams(setting: Setting) -> list[Job]:
    require_the_package()
    return divided(python_job(setting, "stream"), setting.cores)


def tests(setting: Setting) -> list[Job]:
    patterns = [f"*/{setting.target.suite}"]
    programs = sorted(path.name for path in PACKAGE.glob("bin/*_test"))
    jobs = [
        gtest_job(setting, program, patterns) for program in programs if "freeze" not in program
    ]
    # Small parts keep the cores busy, since a few tests take most of the time.
    return [
        part for job in jobs for part in divided(job, min(setting.cores, len(job.names) // 3 + 1))
    ]


def sanitizer(setting: Setting) -> list[Job]:
    tool = shutil.which("compute-sanitizer") or next(
        iter(cuda_files("bin/compute-sanitizer")), None
    )
    if tool is None:
        raise NotRun("compute-sanitizer is not installed")
    # The library probes the driver with calls that may fail.
    prefix = [str(tool), "--error-exitcode", "1", "--report-api-errors", "no"]

    def watched(job: Job) -> Job:
        blind = "Device not supported|terminated before first instrumented API call"
        return replace(job, command=lambda names: [*prefix, *job.command(names)], disclaimer=blind)

    jobs = [
        gtest_job(setting, program, [f"{each}/{setting.target.suite}" for each in patterns])
        for program, patterns in SANITIZED.items()
    ]
    return [part for job in jobs for part in divided(watched(job), -(-setting.cores // len(jobs)))]


class Stage(NamedTuple):
    jobs: Callable[[Setting], list[Job]]
    # Its part of the time. It also has whatever the stages before it left.
    share: int
    alone_on_the_gpu: bool = False


STAGES = {
    "digests": Stage(digests, 16),
    "speed": Stage(speed, 9, alone_on_the_gpu=True),
    "frameworks": Stage(frameworks, 11),
    "streams": Stage(streams, 6),
    "tests": Stage(tests, 10),
    "sanitizer": Stage(sanitizer, 5),
}
