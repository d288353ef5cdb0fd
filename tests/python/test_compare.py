"""The harness of scripts/compare, run briefly. Nothing here depends on how fast anything is."""

import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
import randjit as rj
from helpers import ROOT

HARNESS = ROOT / "bench" / "compare"
BUILD = Path(rj.__file__).parents[2]

pytestmark = pytest.mark.skipif(
    not (BUILD / "lib/libcompare_native.so").exists(), reason="the benchmarks are not built"
)


def compare(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, str(HARNESS), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def smoke(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Every row. The harness itself checks that a row's contenders sample one distribution."""
    path = tmp_path_factory.mktemp("compare") / "results.json"
    result = compare("--smoke", "--json", path)
    assert result.returncode == 0, result.stderr
    return path


@pytest.fixture
def load(monkeypatch: pytest.MonkeyPatch) -> Any:
    monkeypatch.syspath_prepend(HARNESS)
    return importlib.import_module


def absent(path: Path) -> set[str]:
    rows = json.loads(path.read_text())["rows"]
    return {f["via"] for row in rows for f in row["figures"].values() if f["value"] is None}


def test_only_optional_peers_are_skipped(smoke: Path) -> None:
    assert absent(smoke) <= {"MKL is not installed", "there is no GPU", "cuRAND is not installed"}


def test_mkl_runs_its_vector_kernels(smoke: Path) -> None:
    if "MKL is not installed" in absent(smoke):
        pytest.skip("MKL is not installed, so its contenders were left out of every row")
    assert "libmkl_vml_avx" in json.loads(smoke.read_text())["machine"]["MKL"]


def test_every_distribution_has_a_row() -> None:
    rows = compare("--list").stdout.replace("(", " ").replace("/", " ").split()
    assert {distribution.name for distribution in rj.distributions()} <= set(rows)


def test_publishing_rewrites_only_what_is_between_markers(smoke: Path, tmp_path: Path) -> None:
    (tmp_path / "docs").mkdir()
    for name in ("README.md", "docs/performance.md"):
        shutil.copy(ROOT / name, tmp_path / name)
    result = compare("--publish", tmp_path, "--json", smoke)
    assert result.returncode == 0, result.stderr

    def prose(page: Path) -> list[str]:
        return [part.split("<!-- compare:")[0] for part in page.read_text().split("<!-- end -->")]

    for name in ("README.md", "docs/performance.md"):
        assert prose(tmp_path / name) == prose(ROOT / name)
    page = (tmp_path / "docs/performance.md").read_text()
    for row in json.loads(smoke.read_text())["rows"]:
        assert row["name"] in page
        if (cost := row["figures"].get("randjit", {}).get("value")) and row["table"] == "numpy":
            assert f"| {row['name']}, 2^18 | {1 / cost:#.3g} |" in page
    charts = [path.name for path in (tmp_path / "docs").glob("*.svg")]
    assert len(charts) == 3 and all(name in page for name in charts)


def test_some_rows_are_not_published_as_all(tmp_path: Path) -> None:
    results = tmp_path / "results.json"
    assert compare("--only", "^small/bits", "--json", results).returncode == 0
    assert [row["id"] for row in json.loads(results.read_text())["rows"]] == ["small/bits u32/16"]
    assert "every row" in compare("--publish", tmp_path, "--json", results).stderr
    assert "matches no row" in compare("--only", "nothing").stderr
    assert "no regular expression" in compare("--only", "(").stderr


def test_verdicts(load: Any) -> None:
    rows = load("rows")
    costs = {"ours": 2.0, "near": 3.0, "far": 8.0, "absent": None}
    figures = {name: rows.Figure(cost) for name, cost in costs.items()}
    for check, value, verdict in (
        (rows.faster("", "ours", "near", "far", times=1.5), 1.5, "met"),
        (rows.faster("", "ours", "near", "far", times=4), 1.5, "missed"),
        (rows.faster("", "ours", "far", "absent", times=1), None, "not measured"),
        (rows.faster("", "far", "ours"), 0.25, None),
        (rows.slower("", "near", "ours", 1.4), 1.5, "missed"),
        (rows.limit("near", 3), 3, "met"),
        (rows.Spread("", ("near", "far", "ours"), at_most=1.15), 4, "missed"),
    ):
        judged = check.judge(figures)
        assert (judged["value"], judged["verdict"]) == (value, verdict)


def test_a_peer_with_other_parameters_stops_the_race(load: Any) -> None:
    race, native = load("race"), load("native")
    columns = {spec: [native.ours(spec, name=spec)] for spec in ("gamma(2.5)", "gamma(3)")}
    with pytest.raises(RuntimeError, match="same distribution"):
        race.race(columns, race.IN_CACHE, load("rows").Effort(seconds=0))


def test_the_gpus_rows_read_its_benchmark(load: Any) -> None:
    command = [str(BUILD / "bin/gpu_bench"), "--device", "cpu", "--kib", "16", "--calls", "1"]
    results = json.loads(subprocess.check_output(command))
    figures = load("processes").gpu_figures(results, "normal.f32")
    nanoseconds = 1e9 * results["seconds"]["normal.f32"]["randjit"]
    assert figures["randjit"].value == pytest.approx(nanoseconds / 4096)


def test_temporary_memory_is_seen(load: Any) -> None:
    assert load("memory").peak_growth_kib(lambda: rj.uniform(rj.key(0), 2**24)) > 60_000
