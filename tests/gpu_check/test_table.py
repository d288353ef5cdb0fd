"""`scripts/gpu-check --table`, with invented figures and a copy of the page."""

import json
import shutil
from pathlib import Path

import pytest
from gpu_check import table

PAGE = Path(__file__).resolve().parents[2] / "docs/evidence/platforms.md"
OURS = {
    "constant": {"randjit": 0.9},
    "bits.u32": {"randjit": 1.0, "curand": 2.0},
    "normal.f32": {"randjit": 2.0},
}


def results(ran_on="cuda", device="Some GPU", seconds=OURS):
    ours = {"device": device, "bytes": 10**12, "seconds": seconds, "launch_overhead_seconds": 2e-6}
    torch = {"version": "2.11", "seconds": {"constant": 0.8, "normal.f32": 3.0}}
    speed = {
        "speed.randjit_and_curand": {"status": "passed", "figures": ours},
        "speed.torch": {"status": "unfinished", "figures": torch},
        "speed.jax": {"status": "not run"},
    }
    stages = {
        "digests": {"status": "not run", "cases": {"all": {"status": "not run"}}},
        "speed": {"status": "incomplete", "cases": speed},
    }
    return {"revision": "abc", "ran_on": ran_on, "stages": stages}


def written(folder, content):
    (folder / "run.json").write_text(json.dumps(content))
    table.main(folder / "run.json", folder / "page.md")
    return (folder / "page.md").read_text()


@pytest.fixture
def folder(tmp_path):
    shutil.copy(PAGE, tmp_path / "page.md")
    return tmp_path


def test_the_table_has_ratios_targets_and_verdicts(folder):
    page = written(folder, results())
    for part in (
        "Revision abc, on Some GPU, PyTorch 2.11.",
        "| bits u32 | 1000 | 0.80 (0.95, missed) | 2.00 (1.0, met) |  |  |",
        "| normal f32 | 500 | 0.40 | not run | 1.50 (1.2, met) |  |",
        "adds 2.00 µs to the driver's call (1, missed)",
        "| digests | not run |  |",
        "| speed | incomplete | 1 passed, 1 unfinished, 1 not run |",
    ):
        assert part in page
    assert table.PLACE.split(page) == table.PLACE.split(PAGE.read_text())
    assert written(folder, results()) == page


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (results(ran_on="reference"), "rehearsal"),
        (results(ran_on="stand-in"), "rehearsal"),
        (results(device="a stand-in GPU, sm_90"), "rehearsal"),
        (results(seconds={}), "no timings"),
        ([], "did not write it"),
    ],
)
def test_only_a_gpus_figures_reach_the_docs(folder, content, reason):
    with pytest.raises(SystemExit, match=reason):
        written(folder, content)
    assert (folder / "page.md").read_text() == PAGE.read_text()
