"""Files appear whole or not at all, whatever happens on the way."""

import contextlib
import errno
import os
import pty
import re
import resource
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from command import refuse, succeed, words
from denial import denying


def test_a_write_that_fails_midway_keeps_the_old_file() -> None:
    def limit_file_size() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    Path("old.npy").write_text("old")
    message = refuse("sample bits --shape 999999 --out old.npy", preexec_fn=limit_file_size)
    assert "old.npy" in message
    assert os.listdir() == ["old.npy"]
    assert Path("old.npy").read_text() == "old"


@pytest.mark.parametrize(
    "arguments", ["sample bits --shape 9 --out -", "sample bits --shape 9", "list"]
)
def test_a_full_standard_output_is_an_error(arguments: str) -> None:
    with open("/dev/full", "wb") as full:
        assert "No space left" in refuse(arguments, stdout=full)


def test_places_that_cannot_take_the_file() -> None:
    Path("folder.npy").mkdir()
    assert "folder" in refuse("sample bits --shape 9 --out folder.npy")
    assert "No such file" in refuse("sample bits --shape 9 --out missing/x.npy")
    assert ".npy" in refuse("sample bits --shape 9 --out x.csv")
    assert os.listdir() == ["folder.npy"]


def test_links_and_permissions_survive_replacement() -> None:
    Path("real.npy").touch(mode=0o640)
    Path("link.npy").symlink_to("real.npy")
    succeed("sample bits --shape 9 --out link.npy")
    assert Path("link.npy").is_symlink()
    assert np.load("real.npy").shape == (9,)
    assert Path("real.npy").stat().st_mode & 0o777 == 0o640


def test_a_named_pipe_is_written_and_not_replaced() -> None:
    os.mkfifo("pipe")
    with subprocess.Popen(words("sample bits --shape 9 --out pipe")):
        assert Path("pipe").read_bytes() == succeed("sample bits --shape 9 --out -")
    assert Path("pipe").is_fifo()


def without_unnamed_files() -> Callable[[], None]:
    """As on NFS."""
    return denying("openat", 2, os.O_TMPFILE, errno.EOPNOTSUPP)


def has_a_draft(process: subprocess.Popen[bytes]) -> bool:
    with contextlib.suppress(FileNotFoundError):
        links = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(link.readlink().parent == Path.cwd() for link in links)
    return False


def assert_only_the_old_file_outlives(number: int, prepare: Callable[[], None]) -> None:
    def in_child() -> None:
        prepare()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # A process that was started in the background ignores these.
        for ignored in (signal.SIGINT, signal.SIGQUIT):
            signal.signal(ignored, signal.SIG_DFL)

    Path("x.npy").write_text("old")
    command = words("sample normal --shape 20000000 --device reference --out x.npy")
    with subprocess.Popen(command, preexec_fn=in_child) as process:
        while process.poll() is None and not has_a_draft(process):
            time.sleep(0.001)
        process.send_signal(number)
    assert process.returncode == -number
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("x.npy", "old")]


@pytest.mark.parametrize("name", ["INT", "TERM", "QUIT", "USR1", "ALRM", "ABRT", "PROF", "RTMAX"])
def test_a_fatal_signal_removes_a_named_draft(name: str) -> None:
    assert_only_the_old_file_outlives(getattr(signal, f"SIG{name}"), without_unnamed_files())


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGKILL])
def test_not_even_a_kill_leaves_an_unnamed_draft(number: int) -> None:
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("the file system has no unnamed files")
    assert_only_the_old_file_outlives(number, lambda: None)


def test_a_named_draft_takes_the_old_files_place() -> None:
    Path("x.bin").write_text("old")
    arguments = "sample bits --shape 9 --out"
    subprocess.run(words(f"{arguments} x.bin"), preexec_fn=without_unnamed_files(), check=True)
    assert os.listdir() == ["x.bin"]
    assert Path("x.bin").read_bytes() == succeed(f"{arguments} -")


def test_the_old_file_stays_unless_the_new_one_reaches_the_disk() -> None:
    Path("x.bin").write_text("old")
    broken_disk = denying("fdatasync", 0, 0, errno.EIO)
    assert "Input/output" in refuse("sample bits --shape 9 --out x.bin", preexec_fn=broken_disk)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("x.bin", "old")]


@pytest.mark.parametrize("shape", ["1000000000000", "1000000,1000000", "500000000000,2"])
def test_memory_stays_small_and_a_closed_pipe_ends_it_quietly(shape: str) -> None:
    command = words(f"sample bits --shape {shape} --out -")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout is not None
        assert process.stderr is not None
        for _ in range(400):
            assert len(process.stdout.read(2**20)) == 2**20
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == -signal.SIGPIPE
    assert int(status.split("VmHWM:")[1].split()[0]) < 300_000


def test_a_terminal_gets_a_progress_bar_and_no_raw_bytes() -> None:
    screen, terminal = pty.openpty()
    assert "terminal" in refuse("sample bits --shape 9 --out -", stdout=terminal)
    subprocess.run(
        words("sample bits --shape 10000000 --out /dev/null"), stderr=terminal, check=True
    )
    os.close(terminal)
    assert b"42%" in os.read(screen, 1000)
    os.close(screen)


@pytest.mark.skipif(bool(os.getenv("RANDJIT_SANITIZE")), reason="sanitizers cannot run under a cap")
def test_a_memory_cap_gives_the_whole_file_or_one_message() -> None:
    arguments = "sample gamma(2.5) --shape 3000000 --out"
    expected = succeed(f"{arguments} -")
    statuses = set()
    for mebibytes in range(40, 400, 4):
        result = subprocess.run(
            ["prlimit", f"--as={mebibytes << 20}", *words(f"{arguments} x.bin")],
            env={**os.environ, "RANDJIT_CACHE_BYTES": "0"},
            capture_output=True,
            check=False,
        )
        statuses.add(result.returncode)
        if result.returncode == 0:
            break
        assert os.listdir() == []
        if result.returncode == 1:
            assert re.fullmatch(rb"randjit: .*(memory|cannot allocate).*\n", result.stderr)
        else:
            # It could not even be loaded.
            assert 1 not in statuses, result.stderr
    assert 1 in statuses
    assert Path("x.bin").read_bytes() == expected
