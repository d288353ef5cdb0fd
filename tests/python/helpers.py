"""What the Python tests share."""

import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def assert_same(actual: Any, expected: Any) -> None:
    """Equal in dtype, shape and every bit."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    unsigned = f"u{actual.itemsize}"
    np.testing.assert_array_equal(actual.view(unsigned), expected.view(unsigned))


def run_python(code: str) -> str:
    """The output of a fresh interpreter, which must succeed."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_guide(page: str) -> None:
    """Runs a guide's Python examples in order. They hold their own assertions."""
    path = ROOT / "docs" / page
    examples = re.findall(r"^```python\n(.*?)^```", path.read_text(), re.DOTALL | re.MULTILINE)
    assert examples
    names: dict[str, Any] = {"__name__": __name__}
    for example in examples:
        exec(compile(example, path, "exec"), names)
