"""What `sample` makes, what it refuses, and the commands that describe."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from command import refuse, sample, succeed

NORMAL = {"distribution": "normal", "params": {"mean": 5, "std": 0.02}, "shape": [3, 50], "seed": 7}


def encoded(**changes: object) -> bytes:
    return json.dumps(NORMAL | changes).encode()


def test_bits_are_random123s_known_answer() -> None:
    known = [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert sample("bits --shape 4").tolist() == known
    assert succeed("sample bits --shape 2,2 --out -") == np.array(known, "<u4").tobytes()


@pytest.mark.parametrize(
    "dtype",
    "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64".split(),
)
def test_numpy_opens_every_dtype(dtype: str) -> None:
    values = sample(f"bernoulli --shape 9,7 --dtype {dtype}")
    assert values.dtype == np.dtype(dtype)
    assert np.array_equal(values, sample("bernoulli --shape 9,7"))


def test_bf16_is_two_raw_bytes() -> None:
    values = sample("normal --shape 100 --dtype bf16")
    assert values.dtype.kind == "V"
    widened = (values.view("<u2").astype("<u4") << 16).view("<f4")
    np.testing.assert_allclose(widened, sample("normal --shape 100"), rtol=2**-8)


@pytest.mark.parametrize(
    ("typed", "shape"),
    [("", ()), ("0", (0,)), ("3,0,2", (3, 0, 2)), ("(2, 3)", (2, 3)), ("[5,]", (5,))]
    + [(",".join("1" * 30), (1,) * 30)],
)
def test_shapes(typed: str, shape: tuple[int, ...]) -> None:
    assert sample(f"uniform --shape '{typed}'").shape == shape


@pytest.mark.parametrize("shape", ["3,1500001", "2,1,2100001", "2,3,700,1001"])
def test_chunks_join_up_whatever_axis_they_cut(shape: str) -> None:
    values = sample(f"bits --dtype u64 --shape {shape}").ravel()
    for start in range(0, values.size, 2_000_000):  # Each of these is a single chunk.
        part = values[start : start + 2_000_000]
        window = f"--shape {part.size} --global-shape {values.size} --start {start}"
        assert succeed(f"sample bits --dtype u64 {window} --out -") == part.tobytes()


def test_a_large_window_is_part_of_the_whole() -> None:
    whole = sample("uniform --dtype f64 --shape 1600,1500")
    part = sample("uniform --dtype f64 --shape 1590,1400 --global-shape 1600,1500 --start 7,99")
    assert np.array_equal(part, whole[7:1597, 99:1499])


def test_devices_and_threads_agree_and_seeds_and_engines_differ() -> None:
    base = "normal --shape 999 --seed 18446744073709551615"
    values = sample(base)
    assert np.array_equal(values, sample(f"{base} --device reference"))
    assert np.array_equal(values, sample(f"{base} --threads 1"))
    assert np.array_equal(values, sample("normal --shape 999 --seed 0xFFFFFFFFFFFFFFFF"))
    assert not np.array_equal(values, sample(f"{base} --engine philox4x32_7"))
    assert not np.array_equal(values, sample("normal --shape 999 --seed 18446744073709551614"))


def test_requests_as_people_save_them_and_flags_over_them() -> None:
    values = sample("-", encoded())
    np.testing.assert_allclose(values, 5 + 0.02 * sample("normal --shape 3,50 --seed 7"), rtol=1e-6)
    windows = "\ufeff// weights\n" + json.dumps(NORMAL, indent="\t")
    Path("My Request.JSON").write_text(windows, encoding="utf-8", newline="\r\n")
    assert np.array_equal(sample("'My Request.JSON'"), values)
    assert np.array_equal(sample("- --seed 7 --shape 3,50", encoded(seed=1, shape=[2])), values)


def test_a_list_parameter_follows_its_rows_through_chunks() -> None:
    request = encoded(params={"mean": [[0], [100], [-100]]}, shape=[3, 3_000_000])
    np.testing.assert_allclose(sample("-", request).mean(axis=1), [0, 100, -100], atol=0.01)


@pytest.mark.parametrize(
    "arguments",
    ["normal --shape 5000001", "bits --dtype u64 --shape 999", "bernoulli --shape 999"]
    + ["uniform --dtype f16 --shape 999", "bits --dtype i8 --shape 999", "normal --shape ''"],
)
def test_the_summary_agrees_with_numpy(arguments: str) -> None:
    values = sample(arguments).ravel()
    head, histogram = succeed(f"sample {arguments}").decode().split("\n\n")
    stated = dict(line.split(maxsplit=1) for line in head.splitlines())
    wide = values.astype(np.float64)
    assert int(stated["count"]) == values.size
    assert float(stated["mean"]) == pytest.approx(wide.mean(), rel=1e-6)
    assert float(stated["std"]) == pytest.approx(wide.std(), rel=1e-6)
    number = float if values.dtype.kind == "f" else int
    assert values.dtype.type(number(stated["max"])) == values.max()
    assert sum(map(int, re.findall(r"(\d+)(?:  #+)?$", histogram, re.MULTILINE))) == values.size
    for low, high, count in re.findall(r"\[(\S+), (\S+)\) +(\d+)", histogram):
        assert int(count) == np.count_nonzero((wide >= float(low)) & (wide < float(high)))


@pytest.mark.parametrize(
    ("arguments", "stdin", "reason"),
    [
        ("nromal --shape 4", b"", "did you mean normal"),
        ("normal", b"", "shape is missing"),
        ("normal --shape 4 --dtype f33", b"", "unknown dtype"),
        ("normal --shape 4 --dtype i32", b"", "dtype is i32"),
        ("normal --shape 4 --engine mt19937", b"", "philox4x32_10"),
        ("normal --shape 4 --device tpu", b"", "unknown device"),
        ("normal --shape 4 --device cpu:pentium5", b"", "pentium5"),
        ("normal --shape=-4", b"", "--shape"),
        ("normal --shape 1,000,000", b"", "--shape"),
        ("normal --shape 4,,4", b"", "--shape"),
        ("normal --shape 4294967296,4294967296", b"", "too large"),
        ("normal --shape 1000000000,1000000000", b"", "the disk has"),
        ("normal --shape 4 --seed 18446744073709551616", b"", "--seed"),
        ("normal --shape 4 --seed=-1", b"", "--seed"),
        ("normal --shape 4 --threads many", b"", "--threads"),
        ("normal --shape 4 --global-shape 8 --start 5", b"", "must lie within"),
        ("normal --shape 4 --start 5", b"", "no global_shape"),
        ("normal --shape 4 --sead 1", b"", "--sead"),
        ("missing.json", b"", "No such file"),
        ("-", b"", "must be JSON"),
        ("-", encoded().decode().encode("utf-16"), "UTF-8"),
        ("-", encoded(params={"std": -1}), "std is -1"),
        ("-", encoded(params={"std": -1}, shape=[0]), "std is -1"),
        ("-", encoded(params={"mean": "nan"}), "mean is nan"),
        ("-", encoded(params={"mean": [1, 2]}), "must broadcast"),
        ("-", encoded(distribution="bernoulli", params={"p": 1.5}), "p is 1.5"),
        ("-", encoded(distribution="uniform", params={"low": 2}), "at most high"),
        ("categorical([1,-1]) --shape 4", b"", "weights[1] is -1"),
        ("bernoulli --param p=[0.4,1.2]", b"", "p is 1.2"),
        ("poisson(100) --dtype i8 --shape 40000000", b"", "must fit the dtype"),
    ],
)
def test_bad_input_leaves_the_old_file(arguments: str, stdin: bytes, reason: str) -> None:
    Path("old.npy").write_text("old")
    assert reason in refuse(f"sample {arguments} --out old.npy", stdin)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("old.npy", "old")]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--target ir", "mul_hi"),
        ("--target llvm --arch x86-64-v4", "<16 x float>"),
        ("--target asm --arch x86-64-v3 --dtype f64", "vsqrtpd"),
        ("--target asm --arch neoverse-v2", "fsqrt"),
        ("--target cuda", "__global__"),
        ("--target ptx --arch sm_80", ".target sm_80"),
    ],
)
def test_emit(flags: str, expected: str) -> None:
    assert expected in succeed(f"emit normal {flags}").decode()


def test_listings_and_usage() -> None:
    assert "normal(mean=0, std=1)" in succeed("list").decode()
    assert re.search(r"^cpu .*-bit vectors", succeed("devices").decode(), re.MULTILINE)
    assert "--global-shape" in succeed("sample --help").decode()
    assert "did you mean sample" in refuse("smaple normal")
    assert "--help" in refuse("")
    assert "unknown target" in refuse("emit normal --target spirv")
