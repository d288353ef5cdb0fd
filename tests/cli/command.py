"""Ways to call the `randjit` that is on PATH, which ctest points at the build."""

import shlex
import subprocess
from typing import Any

import numpy as np
from numpy.typing import NDArray


def words(arguments: str) -> list[str]:
    return ["randjit", *shlex.split(arguments)]


def succeed(arguments: str, stdin: bytes = b"") -> bytes:
    """What a run prints. It must say nothing on standard error."""
    result = subprocess.run(words(arguments), input=stdin, capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def refuse(arguments: str, stdin: bytes = b"", **options: Any) -> str:
    """The one message of a run, which must exit 2 and print nothing else."""
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run(
        words(arguments), input=stdin, stderr=subprocess.PIPE, check=False, **options
    )
    message: str = result.stderr.decode()
    # An error in an expression goes on to show the text, and a caret under it.
    lines = 3 if message.endswith("^\n") else 1
    assert (result.returncode, message.count("\n")) == (2, lines), message
    assert message.startswith("randjit: ")
    assert not result.stdout
    return message


def sample(arguments: str, stdin: bytes = b"") -> NDArray[Any]:
    assert succeed(f"sample {arguments} --out sample.npy", stdin) == b""
    values: NDArray[Any] = np.load("sample.npy")
    return values
