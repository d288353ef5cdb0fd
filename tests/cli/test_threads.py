"""How many threads a large fill uses, and on which cores."""

import ctypes.util
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from command import refuse, words

CORES = sorted(os.sched_getaffinity(0))[:2]
LARGE = "sample bits --shape 4e6 --out -"

pytestmark = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")


@pytest.fixture(autouse=True)
def without_the_callers_settings(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in list(os.environ):
        if name.startswith(("OMP_", "GOMP_", "KMP_", "RANDJIT_NUM_THREADS")):
            monkeypatch.delenv(name)


def masks(command: list[str], cores: list[int] = CORES) -> list[set[int]]:
    """The cores of each thread, main thread first, once the tensor is made and waits to be read."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, preexec_fn=lambda: os.sched_setaffinity(0, cores)
    ) as process:
        assert process.stdout is not None
        assert process.stdout.read(1)
        threads = map(int, os.listdir(f"/proc/{process.pid}/task"))
        return [os.sched_getaffinity(n) for n in sorted(threads, key=lambda n: n != process.pid)]


def under(variables: str, flags: str = "") -> list[str]:
    return ["env", *shlex.split(variables), *words(f"{LARGE} {flags}")]


@pytest.mark.parametrize(
    ("variables", "flags", "threads"),
    [
        ("OMP_NUM_THREADS=1", "", 1),
        ("OMP_NUM_THREADS='1, 4'", "", 1),
        ("OMP_NUM_THREADS=64", "", 2),
        ("RANDJIT_NUM_THREADS=1 OMP_NUM_THREADS=2", "", 1),
        ("RANDJIT_NUM_THREADS=2 OMP_NUM_THREADS=1", "", 2),
        ("RANDJIT_NUM_THREADS= OMP_NUM_THREADS=1", "", 1),
        ("RANDJIT_NUM_THREADS=1 OMP_NUM_THREADS=1", "--threads 2", 2),
        ("RANDJIT_NUM_THREADS=2", "--threads 1", 1),
    ],
)
def test_the_flag_wins_over_our_variable_and_that_over_openmps(
    variables: str, flags: str, threads: int
) -> None:
    assert len(masks(under(variables, flags))) == threads


def test_only_a_bad_variable_of_our_own_is_an_error() -> None:
    message = refuse(LARGE, env={**os.environ, "RANDJIT_NUM_THREADS": "many"})
    assert 'RANDJIT_NUM_THREADS is "many"' in message
    assert masks(under("OMP_NUM_THREADS=many")) == masks(under(""))


@pytest.mark.skipif(bool(os.getenv("RANDJIT_SANITIZE")), reason="sanitizers must be loaded first")
@pytest.mark.parametrize(
    ("variables", "allowed", "spreads"),
    [
        ("OMP_PROC_BIND=true", CORES, True),
        ("OMP_PLACES=threads", CORES, True),
        ("OMP_PROC_BIND=master", CORES, False),
        ("OMP_PROC_BIND=true", CORES[1:], False),
    ],
)
def test_openmps_binding_of_the_main_thread_is_no_limit_but_taskset_is(
    variables: str, allowed: list[int], spreads: bool
) -> None:
    # This is the runtime that PyTorch loads.
    runtime = ctypes.util.find_library("gomp")
    if runtime is None:
        pytest.skip("needs libgomp")
    command = under(f"LD_PRELOAD={runtime} {variables}", "--threads 2")
    assert masks(command, allowed) == [{allowed[0]}] + ([set(allowed)] if spreads else [])


def in_cgroup(version: int, mount_root: str, quotas: dict[str, str]) -> list[str]:
    """A prefix for a command that then sees itself in the made-up group /pod/job."""
    for name, quota in quotas.items():
        folder = Path("mount", name)
        folder.mkdir(parents=True, exist_ok=True)
        if version == 2:
            (folder / "cpu.max").write_text(f"{quota} 100000\n")
        else:
            (folder / "cpu.cfs_quota_us").write_text(f"{quota}\n")
            (folder / "cpu.cfs_period_us").write_text("100000\n")
    line, kind = ("0:", "cgroup2 none rw")
    if version == 1:
        line, kind = ("2:cpu,cpuacct", "cgroup none rw,cpu,cpuacct")
    Path("cgroup").write_text(f"3:cpuset:/\n{line}:/pod/job\n")
    Path("mountinfo").write_text(f"9 1 0:9 {mount_root} mount rw shared:4 - {kind}\n")
    script = 'for f in cgroup mountinfo; do mount --bind $f /proc/$$/$f || exit; done; exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*prefix, "true"], check=False).returncode != 0:
        pytest.skip("may not make a mount namespace")
    return prefix


@pytest.mark.parametrize(
    ("version", "mount_root", "quotas", "variables", "threads"),
    [
        (2, "/", {"pod/job": "50000"}, "", 1),
        (2, "/", {"pod/job": "150000"}, "", 2),
        (2, "/", {"pod/job": "max", "other": "100000"}, "", 2),
        (2, "/", {"pod/job": "max", "pod": "100000"}, "", 1),
        (2, "/", {"pod/job": "100000"}, "RANDJIT_NUM_THREADS=2", 2),
        (2, "/", {"pod/job": "max"}, "RANDJIT_NUM_THREADS=0 OMP_NUM_THREADS=1", 2),
        (1, "/", {"pod/job": "100000"}, "", 1),
        (1, "/", {"pod/job": "-1"}, "", 2),
        (1, "/pod/job", {".": "100000"}, "", 1),
        (1, "/other", {".": "100000"}, "", 2),
    ],
)
def test_a_quota_sets_the_default(
    version: int, mount_root: str, quotas: dict[str, str], variables: str, threads: int
) -> None:
    assert len(masks(in_cgroup(version, mount_root, quotas) + under(variables))) == threads
