"""Every example in the manual, and the files that scripts/generate.py writes."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

BUILD = Path(shutil.which("randjit")).parents[1]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    str(path.relative_to(ROOT))
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if BLOCK.search(path.read_text())
]
INCLUDES = [
    BUILD / "include",
    *ROOT.glob("*/include"),
    *ROOT.glob("distributions/*/include"),
    ROOT / "bindings/c/include",
]


def build(source, language="cpp"):
    Path(f"main.{language}").write_text(source)
    compiler = ["c++", "-std=c++20"] if language == "cpp" else ["cc"]
    libraries = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lrandjit", "-lrandjit_c"]
    command = [*compiler, *(f"-I{path}" for path in INCLUDES), f"main.{language}", *libraries]
    return subprocess.run(command, capture_output=True, text=True)


def run_program(source, language):
    if "int main" not in source:
        includes = re.compile(r"^#include .*\n", re.MULTILINE)
        source = f"{''.join(includes.findall(source))}int main() {{\n{includes.sub('', source)}}}"
    built = build(source, language)
    assert built.returncode == 0, built.stderr
    subprocess.run(["./a.out"], check=True)


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, programs = {"__name__": __name__}, {"cpp": "", "c": ""}
    for language, text in BLOCK.findall((ROOT / page).read_text()):
        if language == "python":
            exec(compile(text, page, "exec"), names)
        elif language == "sh":
            subprocess.run(["bash", "-eo", "pipefail", "-c", text], check=True)
        elif language == "json":
            Path(text.split()[1]).write_text(text)
        elif language in programs:
            programs[language] += text
        else:
            assert language in ("bash", "cmake", ""), "a block that nothing would run"
    for language, source in programs.items():
        if source:
            run_program(source, language)


def test_the_generated_files_are_fresh():
    subprocess.run([sys.executable, ROOT / "scripts/generate.py", "--check"], check=True)


def test_cpp_refuses_a_missing_parameter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    built = build(
        "#include <randjit/distributions/dist.hpp>\nint main() { randjit::dist::gamma(); }"
    )
    assert re.search("too few arguments|no matching function", built.stderr)


TYPED = """\
import numpy as np
import randjit as rj
key = rj.key(1)
x = rj.normal(key, (3, 2), 0, std=[1, 2], dtype="f64", engine="philox_sfc32", threads=1)
rj.gamma(rj.Generator(), alpha=x, global_shape=(4, 2), start=(1, 0), device="cpu").mean()
rj.poisson(key.fold_in(np.arange(3)), 3, 2.5, index=[4, 5, 6], cuda_stream=None)
rj.numpy.default_rng(1).normal(rj.estimate("normal", key, 9).mean)
rj.nromal(key, 3)
rj.normal(key, 3, sd=2)
rj.normal("key", 3)
rj.normal(key, 3, threads="all")
"""


def test_mypy_finds_the_mistakes_and_no_others(tmp_path):
    (tmp_path / "program.py").write_text(TYPED)
    options = ["--config-file", ROOT / "mypy.ini", "--cache-dir", BUILD / "mypy-cache"]
    command = [sys.executable, "-m", "mypy", *options, tmp_path / "program.py"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert re.findall(r"(\d+): error", report) == ["8", "9", "10", "11"], report
