"""What the Python tests share."""

import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np

ROOT = Path(__file__).resolve().parents[2]

_RAMP = np.linspace(0.5, 4, 96, dtype=np.float32).reshape(8, 12)

# Calls for an output of shape (8, 12), with an array of each kind that a shard must cut or keep.
ARRAY_CALLS: list[tuple[str, dict[str, Any]]] = [
    ("normal", {"std": 0.02}),
    ("normal", {"mean": _RAMP[0], "std": _RAMP[:, :1]}),
    ("uniform", {"index": np.arange(96, dtype=np.int32).reshape(8, 12) ** 2}),
    ("x * bernoulli(1 - p) / (1 - p)", {"x": _RAMP, "p": 0.1}),
    ("poisson", {"rate": _RAMP**3, "dtype": "i32"}),
    ("categorical", {"weights": _RAMP.reshape(8, 1, 12), "dtype": "i32"}),
    ("dirichlet", {"alpha": _RAMP}),
    ("multivariate_normal", {"mean": _RAMP[0], "cov": np.eye(12, dtype=np.float32) + 1}),
    ("permutation", {"dtype": "i32"}),
]


def without_dtype(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name != "dtype"}


def assert_same(actual: Any, expected: Any) -> None:
    """Equal in dtype, shape and every bit."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    unsigned = f"u{actual.itemsize}"
    np.testing.assert_array_equal(actual.view(unsigned), expected.view(unsigned))


def kept_chances(row, temperature=1, top_k=0, top_p=1, min_p=0):
    """The law of a token, by a plain sort in f64."""
    row = np.asarray(row, np.float64)
    order = np.argsort(-row, kind="stable")[: top_k or None]
    weights = np.exp((row[order] - row.max()) / temperature)
    before = np.cumsum(weights) - weights
    kept = ((before < top_p * weights.sum()) | (before == 0)) & (weights >= min_p)
    chances = np.zeros(len(row))
    chances[order[kept]] = weights[kept]
    return chances / chances.sum()


def run_python(code: str) -> str:
    """The output of a fresh interpreter, which must succeed."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_gpu_check_on_the_cpu(framework: str) -> None:
    with mock.patch.object(sys, "path", [str(ROOT / "bench" / "cuda"), *sys.path]):
        from gpu_check import target, worker
    # Inductor would spend most of a minute in the C++ compiler.
    names = [name for name in worker.case_names(framework) if "inductor" not in name]
    endings = {name: worker.run_case(name, target.TARGETS["reference"]) for name in names}
    for name, ending in endings.items():
        needs_a_gpu = re.search("stream|graph|capture", name)
        assert ending == ("SKIPPED" if needs_a_gpu else "OK"), name
    assert "OK" in endings.values()


def _parameters(function: Any) -> str:
    signature = inspect.signature(function)
    bare = []
    for each in signature.parameters.values():
        # A function's repr holds its address.
        default = each.default.__name__ if inspect.isfunction(each.default) else each.default
        if each.name != "self":
            bare.append(each.replace(annotation=each.empty, default=default))
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


def _members(path: str, kind: type) -> Iterator[str]:
    for name, member in inspect.getmembers(kind):
        if not name.startswith("_") and not hasattr(tuple, name):
            yield f"{path}.{name}{_parameters(member) if callable(member) else ''}"


def public_names(module: ModuleType, **results: type) -> set[str]:
    """A line for each name and member. `results` are the types that the functions so named give."""
    lines: set[str] = set()
    for name in module.__all__:
        path, value = f"{module.__name__}.{name}", getattr(module, name)
        lines.add(path + (_parameters(value) if callable(value) else ""))
        if isinstance(value, type):
            lines.update(_members(path, value))
        if name in results:
            lines.update(_members(f"{path}()", results[name]))
    return lines


def assert_names_are_as_recorded(module: ModuleType, **results: type) -> None:
    record = ROOT / "tests" / "vectors" / "python_names" / f"{module.__name__}.txt"
    recorded, current = set(record.read_text().splitlines()), public_names(module, **results)
    assert not recorded - current, "released names or parameters have gone or changed"
    assert not current - recorded, f"add to {record}:\n" + "\n".join(sorted(current - recorded))


def assert_same_as_jax(actual: Any, expected: Any) -> None:
    """The streams follow JAX 0.10. Later releases have another `log1p` and `erf_inv`."""
    if sys.modules["jax"].__version_info__ >= (0, 11):
        np.testing.assert_array_max_ulp(np.asarray(actual), np.asarray(expected), 4)
    else:
        assert_same(actual, expected)
