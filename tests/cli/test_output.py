"""Files appear whole or not at all, whatever happens on the way."""

import os
import pty
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from command import refuse, succeed, words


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


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing(number: signal.Signals) -> None:
    with subprocess.Popen(
        words("sample normal --shape 20000000 --device reference --out x.npy"),
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while not os.listdir() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
    assert process.returncode == -number
    assert os.listdir() == []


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


def test_a_killed_run_keeps_the_old_file_and_leaves_only_its_hidden_draft() -> None:
    Path("x.npy").write_text("old")
    command = words("sample bits --shape 2000000000 --dtype u8 --out x.npy")
    with subprocess.Popen(command) as process:
        while process.poll() is None and not any(p.stat().st_size for p in Path().glob(".rand*")):
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert Path("x.npy").read_text() == "old"
    assert sorted(name[:9] for name in os.listdir()) == [".randjit-", "x.npy"]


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
