"""What `randjit bench` measures and compares. Nothing here depends on how fast anything is."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest
import xxhash
from command import refuse, succeed, words

# Of the stand-in's GPUs, the one that is given PTX, which its interpreter can run.
GPU = "cuda:4"


def bench(arguments: str, stdin: bytes = b"") -> Any:
    return json.loads(succeed(f"bench {arguments} --seconds 0 --json", stdin))


def results(arguments: str, stdin: bytes = b"") -> Any:
    (request,) = bench(arguments, stdin)["requests"]
    return request["results"]


def sampled(arguments: str, stdin: bytes = b"") -> bytes:
    return succeed(f"sample {arguments} --out -", stdin)


def digest(data: bytes) -> str:
    return str(xxhash.xxh3_64_hexdigest(data))


@pytest.fixture
def stand_in(monkeypatch: pytest.MonkeyPatch) -> None:
    build = Path(shutil.which("randjit") or "").parents[1]
    monkeypatch.setenv("LD_LIBRARY_PATH", str(build / "stand-in"), prepend=os.pathsep)


def test_every_engine_runs_on_every_available_device() -> None:
    engines = succeed("list").decode().split("Engines\n")[1].splitlines()[0].strip().split(", ")
    report = bench("normal --shape 1000")
    devices = [device["name"] for device in report["devices"] if device["available"]]
    assert {"cpu", "reference"} <= set(devices)
    rows = report["requests"][0]["results"]
    assert [(row["engine"], row["device"]) for row in rows] == [
        (engine, device) for engine in engines for device in devices
    ]
    for row in rows:
        assert row["agrees"] is True
        assert row["digest"] == digest(sampled(f"normal --shape 1000 --engine {row['engine']}"))
        assert row["elements_per_second"] == pytest.approx(1000 / row["seconds"])
        assert row["bytes_per_second"] == pytest.approx(4000 / row["seconds"])
        share = row["bytes_per_second"] / row["store_bytes_per_second"]
        assert row["store_share"] == pytest.approx(share)


REQUESTS = [
    ("'x * normal()' -p x=[[1],[2],[3]] --shape 3,2000 --dtype bf16 --seed 7", b""),
    ("'dirichlet([1, 2, 3])' --shape 2000,3", b""),
    ("bernoulli --shape 2,3,2999 --global-shape 5,5,5000 --start 1,2,3", b""),
    ("-", b'{"stream": "jax_threefry", "distribution": "uniform", "shape": [5001], "seed": 1}'),
]


@pytest.mark.parametrize(("request_", "stdin"), REQUESTS)
@pytest.mark.usefixtures("stand_in")
def test_digests_are_of_the_tensor_that_sample_makes(request_: str, stdin: bytes) -> None:
    flags = f"--device cpu,{GPU} --device reference --engine philox4x32_10"
    cpu, gpu, reference = results(f"{flags} {request_}", stdin)
    whole = sampled(request_, stdin)
    assert cpu["digest"] == gpu["digest"] == digest(whole)
    # The interpreter makes only a start of it, on which all three are compared.
    assert 1000 < reference["elements"] <= 4096 < cpu["elements"] == gpu["elements"]
    start = whole[: len(whole) // cpu["elements"] * reference["elements"]]
    assert {row["common_digest"] for row in (cpu, gpu, reference)} == {digest(start)}
    assert cpu["agrees"] and gpu["agrees"] and reference["agrees"]


@pytest.mark.usefixtures("stand_in")
def test_a_device_with_other_bits_fails_the_run(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("DROP_LAUNCHES", "1")
    command = words(f"bench bits --shape 64 --seconds 0 --engine taus_lcg --device cpu,{GPU}")
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stdout.count("DIFFERS") == 2
    assert "digests differ" in result.stderr


def test_a_foreign_stream_has_no_engines_to_choose() -> None:
    request = b'{"stream": "flash_philox", "distribution": "bits", "shape": [64]}'
    (row,) = results("- --device cpu", request)
    assert (row["engine"], row["agrees"]) == ("flash_philox", None)
    assert "only the native stream" in refuse("bench - --engine taus_lcg", request)


def test_without_a_request_it_times_the_usual_ones() -> None:
    text = succeed("bench --device reference --engine philox4x32_7 --seconds 0").decode()
    titles = [line for line in text.splitlines() if "shape" in line]
    assert [title.split(",")[0] for title in titles[:3]] == ["bits", "uniform", "normal"]
    assert all("16777216" in title for title in titles)
    assert text.count("\nphilox4x32_7 ") == len(titles)


def test_compiles_leave_the_disk_cache_alone(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("RANDJIT_CACHE_DIR", "cache")
    bench("uniform --shape '' --device cpu --engine philox4x32_10")
    assert not Path("cache").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("normal --shape 0,5", "an element to time"),
        ("normal --seconds nan", "--seconds is"),
        ("normal --seconds -1", "from 0 to 60"),
        ("normal --device tpu", "tpu"),
        ("normal --engine mersenne", "mersenne"),
        ("normal --threads x", "--threads is"),
        ("''", "line 1"),
        ("--dtype u8", "u8"),
    ],
)
def test_bad_input_is_refused_before_any_output(arguments: str, message: str) -> None:
    assert message in refuse(f"bench {arguments}")
