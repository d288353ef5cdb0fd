"""The harness of scripts/compare, run briefly. Nothing here depends on how fast anything is."""

import importlib
import itertools
import json
import re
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
    not (BUILD / "bin/randjit_bench").exists(), reason="the benchmarks are not built"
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
    optional = {f"{peer} is not installed" for peer in ("MKL", "cuRAND", "randompack")}
    assert absent(smoke) <= {*optional, "there is no GPU"}


def test_mkl_runs_its_vector_kernels(smoke: Path) -> None:
    if "MKL is not installed" in absent(smoke):
        pytest.skip("MKL is not installed, so its contenders were left out of every row")
    assert "libmkl_vml_avx" in json.loads(smoke.read_text())["machine"]["MKL"]


def test_every_distribution_has_a_row() -> None:
    rows = compare("--list").stdout.replace("(", " ").replace("/", " ").split()
    assert {distribution.name for distribution in rj.distributions()} <= set(rows)


def test_publishing_keeps_other_processors_and_the_prose(smoke: Path, tmp_path: Path) -> None:
    for folder in ("docs", "bench/results"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "README.md", tmp_path)
    results = json.loads(smoke.read_text())
    results["machine"]["Processor"] = "Other(R) 9 (skylake, 256-bit vectors), 4 cores"
    (tmp_path / "other.json").write_text(json.dumps(results))
    result = compare("--publish", tmp_path, "--json", tmp_path / "other.json")
    assert result.returncode == 0, result.stderr

    for old in (ROOT / "README.md", *(ROOT / "bench/results").iterdir()):
        assert (tmp_path / old.relative_to(ROOT)).read_bytes() == old.read_bytes()
    before, after = (
        (root / "docs/evidence/performance.md").read_text() for root in (ROOT, tmp_path)
    )
    name = "other-r-9-skylake-256-bit-vectors"
    link = f"- [Other(R) 9 (skylake, 256-bit vectors)](../../bench/results/{name}.md)\n"
    assert after.replace(link, "") == before != after
    page = (tmp_path / f"bench/results/{name}.md").read_text()
    assert "missed" not in page and "≥" not in page
    for row in results["rows"]:
        assert row["name"] in page
        if (cost := row["figures"].get("randjit", {}).get("value")) and row["table"] == "numpy":
            assert f"| {row['name']}, 2^18 | {1 / cost:#.3g} |" in page
    charts = [path.name for path in (tmp_path / "bench/results").glob(f"{name}-*.svg")]
    assert len(charts) == 3 and all(chart in page for chart in charts)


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
    other = load("frameworks").with_numpy(lambda generator, out: generator.gamma(3, size=out.size))
    columns = {"ours": native.ours("gamma(2.5) f32"), "theirs": other}
    with pytest.raises(RuntimeError, match="same distribution"):
        race.race(columns, race.IN_CACHE, load("rows").Effort(seconds=0))


def test_the_gpus_rows_read_its_benchmark(load: Any) -> None:
    figures = load("processes").gpu_figures("normal f32", "cpu", 4096)
    assert 0 < figures["best engine"].value <= figures["randjit"].value
    assert figures["store floor"].value > 0


def test_the_program_has_every_distribution_engine_and_device(load: Any) -> None:
    found = {re.sub(r"[ (].*?/", "/", name, count=1) for name in load("program").names()}
    devices = [device.name for device in rj.devices() if device.available]
    for entry, device, engine in itertools.product(rj.distributions(), devices, rj.engines()):
        assert f"{entry.name}/randjit {device}/{engine}" in found


def test_temporary_memory_is_seen(load: Any) -> None:
    assert load("memory").peak_growth_kib(lambda: rj.uniform(rj.key(0), 2**24)) > 60_000
