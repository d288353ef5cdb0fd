"""The installed NumPy's own tests of its Generator, run against ours."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

TESTS = Path(np.random.__file__).parent / "tests"
# docs/migrate/numpy.md explains each.
DIFFERENT = {
    "TestRandomDist::test_choice_multidimensional_custom_axis",
    "TestRandomDist::test_vonmises_large_kappa",
    "test_generator_ctor_old_style_pickle",
}


def outcomes(generator, folder):
    record = folder / f"{generator}.json"
    files = [TESTS / "test_generator_mt19937.py", f"{TESTS / 'test_smoke.py'}::TestDefaultRNG"]
    options = ["-p", "numpy_suite", "-p", "no:cacheprovider", "--noconftest", "--rootdir", folder]
    options += ["--tb=short", "-q", f"--generator={generator}", f"--outcomes={record}"]
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    with (folder / f"{generator}.log").open("w") as log:
        command = [sys.executable, "-m", "pytest", *options, *files]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, cwd=folder, stdout=log)
    return json.loads(record.read_text())


def test_what_does_not_depend_on_exact_values_passes(tmp_path):
    control, ours = outcomes("control", tmp_path), outcomes("randjit", tmp_path)
    behavioural = {name for name, outcome in control.items() if outcome == "passed"}
    assert len(behavioural) > 200
    failed = {name.partition("[")[0] for name in behavioural if ours[name] == "failed"}
    assert failed <= DIFFERENT, f"see {tmp_path / 'randjit.log'}"
