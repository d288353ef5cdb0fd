"""Runs the `check_` functions of a module of cases, and reports them as GoogleTest would.

Usage: python -m gpu_check.worker TARGET MODULE.CASE...
"""

import ast
import importlib
import json
import sys
import traceback
from pathlib import Path
from typing import Any

from .target import TARGETS, Target

# Without one of these a case cannot run. Any other failure to import is a fault of the pack.
HOSTS_PACKAGES = ("jax", "ml_dtypes", "numpy", "torch")


class NotRun(Exception):
    """This host cannot run the case."""


def report_figures(figures: Any) -> None:
    print("figures", json.dumps(figures))


def case_names(module: str) -> list[str]:
    """Read from the source, since importing a framework takes seconds."""
    tree = ast.parse(Path(__file__).with_name(f"{module}_cases.py").read_text())
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    return [name.replace("check_", f"{module}.", 1) for name in names if name.startswith("check_")]


def run_case(name: str, target: Target) -> str:
    module, function = name.split(".")
    try:
        cases = importlib.import_module(f"gpu_check.{module}_cases")
        getattr(cases, f"check_{function}")(target)
    except NotRun as reason:
        print(reason)
        return "SKIPPED"
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name in HOSTS_PACKAGES:
            print(f"{sys.executable} has no {error.name}")
            return "SKIPPED"
        traceback.print_exc(file=sys.stdout)
        return "FAILED"
    return "OK"


def main(target: str, *names: str) -> None:
    for name in names:
        print(f"[ RUN ] {name}")
        print(f"[ {run_case(name, TARGETS[target])} ] {name}")


if __name__ == "__main__":
    # The cases raise the NotRun of the module by its own name, not that of `__main__`.
    importlib.import_module("gpu_check.worker").main(*sys.argv[1:])
