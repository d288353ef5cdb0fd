"""`cmake --install build` finds all that it needs after `scripts/run`."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

RUN = Path(__file__).resolve().parents[2] / "scripts" / "run"


def test_the_run_script_builds_all_that_is_installed() -> None:
    build = Path(shutil.which("randjit") or "").parent.parent
    if not (build / "build.ninja").exists():
        pytest.skip("needs the command to be in a Ninja build")
    installed: set[str] = set()
    scripts = [build / "cmake_install.cmake"]
    for script in scripts:
        text = script.read_text()
        scripts += map(Path, re.findall(r'include\("(.*/cmake_install.cmake)"\)', text))
        installed |= set(re.findall(r'TYPE (?:EXECUTABLE|\w+_LIBRARY) FILES\s+"([^"]+)"', text))
    (targets,) = re.findall(r"--target (.*) --parallel", RUN.read_text())
    commands = subprocess.check_output(
        ["ninja", "-C", build, "-t", "commands", *targets.split()], text=True
    )
    built = {Path(path).name for path in re.findall(r" -o (\S+)", commands)}
    assert (
        {"randjit", "librandjit_c.so.1"}
        <= {Path(path).resolve().name for path in installed}
        <= built
    )
