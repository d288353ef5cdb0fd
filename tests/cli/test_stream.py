"""What a battery is fed: `randjit stream` against a NumPy model of the manual, and the CDF tool."""

import json
import os
import pty
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from command import refuse, succeed, words
from numpy.typing import NDArray
from scipy import stats

Key = tuple[int, int]
Words = NDArray[np.uint32]

SPLIT, FOLD, EXTRA = 0, 1, 3
LOW = 2**32 - 1
VECTORS = Path(__file__).parent.parent / "vectors"


def blocks(key: Key, numbers: Any, rounds: int = 10) -> Words:
    """Philox4x32, a row of four words for each block number."""
    k, s = key
    n: NDArray[Any] = np.asarray(numbers, np.uint64)
    a, b, c, d = n & LOW, n >> 32, np.full_like(n, s & LOW), np.full_like(n, s >> 32)
    for turn in range(rounds):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a = (second >> 32) ^ b ^ ((k + turn * 0x9E3779B9) & LOW)
        c = (first >> 32) ^ d ^ (((k >> 32) + turn * 0xBB67AE85) & LOW)
        b, d = second & LOW, first & LOW
    return np.stack([a, b, c, d], axis=-1).astype(np.uint32)


def child(key: Key, tag: int, number: int) -> Key:
    for n in (2**63 + tag, number):
        k, s = blocks(key, [n]).view(np.uint64)[0].tolist()
        key = (k, s)
    return key


def stream(arguments: str, count: int) -> Words:
    return np.frombuffer(succeed(f"stream {arguments} --bytes {4 * count}"), np.uint32)


def test_the_model_gives_random123s_blocks() -> None:
    cases = json.loads((VECTORS / "blocks.json").read_text())["blocks"]
    cases = [case for case in cases if case["function"] == "philox4x32"]
    assert cases
    for case in cases:
        k, n, s = np.array(case["key"] + case["counter"], np.uint32).view(np.uint64).tolist()
        assert blocks((k, s), [n], case["rounds"])[0].tolist() == case["output"]


# Each of these reads past the first piece that the command makes.


@pytest.mark.parametrize(("flags", "rounds"), [("", 10), ("--engine philox4x32_7", 7)])
def test_plain_is_the_engines_blocks_in_order(flags: str, rounds: int) -> None:
    want = blocks((42, 0), np.arange(150_000), rounds)
    assert np.array_equal(stream(f"--seed 42 {flags}", want.size), want.ravel())


@pytest.mark.parametrize("engine", ["threefry2x32_20", "taus_lcg"])
def test_plain_is_what_a_tensor_of_bits_holds(engine: str) -> None:
    want = succeed(f"sample bits --engine {engine} --shape 600000 --out -")
    assert stream(f"--engine {engine}", 600_000).tobytes() == want


@pytest.mark.parametrize(
    ("flags", "keys"),
    [
        ("--mode seeds --seed 7", [(7 + n, 0) for n in range(256)]),
        (f"--mode seeds --seed {2**64 - 1} --ways 2", [(2**64 - 1, 0), (0, 0)]),
        ("--mode calls --seed 7 --ways 3", [(7, n) for n in range(3)]),
        ("--mode splits --seed 7 --ways 5", [child((7, 0), SPLIT, n) for n in range(5)]),
        ("--mode folds --seed 7 --ways 5", [child((7, 0), FOLD, n) for n in range(5)]),
    ],
)
def test_related_keys_take_turns_by_the_word(flags: str, keys: list[Key]) -> None:
    want = np.stack([blocks(key, np.arange(150_000 // len(keys))) for key in keys], axis=-1)
    assert np.array_equal(stream(flags, want.size), want.ravel())


def test_retries_are_two_draws_of_each_attempt_of_each_element() -> None:
    elements = np.arange(40_000, dtype=np.uint64)
    planes = [blocks((7, 0), elements[:20_000] + (plane << 59)).reshape(-1, 2) for plane in (8, 9)]
    k, s = child((7, 0), EXTRA, 2**32)
    want = np.hstack(planes + [blocks((k, s ^ attempt), elements) for attempt in (1, 2, 3)])
    assert np.array_equal(stream("--mode retries --seed 7", want.size), want.ravel())


def test_cubek_is_one_launch_after_another() -> None:
    launches = stream("--mode cubek --seed 42", 2 << 22).reshape(2, -1)
    for launch, got in enumerate(launches):
        request = {"stream": "cubek", "distribution": "uniform", "options": {"launch": launch}}
        flags = f"--seed 42 --shape {got.size} --out -"
        uniform = np.frombuffer(succeed(f"sample - {flags}", json.dumps(request).encode()), "f4")
        assert np.array_equal(got >> 8, uniform * 2**24)


@pytest.mark.parametrize("count", [0, 1, 2**20, 2**20 + 3])
def test_the_limit_is_exact(count: int) -> None:
    assert succeed(f"stream --bytes {count}") == blocks((0, 0), np.arange(70_000)).tobytes()[:count]


def test_a_closed_pipe_is_a_quiet_success() -> None:
    with subprocess.Popen(words("stream"), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        assert run.stdout and run.stderr
        assert len(run.stdout.read(5_000_000)) == 5_000_000
        run.stdout.close()
        assert (run.stderr.read(), run.wait()) == (b"", 0)


def test_a_terminal_and_a_full_disk_are_errors() -> None:
    ends = pty.openpty()
    assert "terminal" in refuse("stream --bytes 1", stdout=ends[1])
    for end in ends:
        os.close(end)
    with open("/dev/full", "wb") as full:
        assert "No space left" in refuse("stream", stdout=full)


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        ("--mode fold", "folds"),
        ("--engine mt19937", "philox4x32_10"),
        ("--seed -1", "--seed"),
        ("--ways 2", "interleaves nothing"),
        ("--mode seeds --ways 0", "from 1 to 65536"),
        ("--mode retries --ways 65", "from 1 to 64"),
        ("--mode cubek --engine taus_lcg", "own generator"),
    ],
)
def test_bad_flags_are_refused(flags: str, hint: str) -> None:
    assert hint in refuse(f"stream --bytes 1 {flags}")


def through_cdf(arguments: str, values: NDArray[Any]) -> subprocess.CompletedProcess[bytes]:
    command = ["through_cdf", *arguments.split()]
    return subprocess.run(command, input=values.tobytes(), capture_output=True, check=False)


@pytest.mark.parametrize(
    ("arguments", "law"),
    [
        ("normal {}", stats.norm()),
        ("exponential {}", stats.expon()),
        ("gamma {} 2.5", stats.gamma(2.5)),
        ("gamma {} 0.5", stats.gamma(0.5)),
    ],
)
@pytest.mark.parametrize(("dtype", "bits"), [("f32", 12), ("f64", 44)])
def test_the_cdf_tool_inverts_scipys_quantiles(
    arguments: str, law: Any, dtype: str, bits: int
) -> None:
    bins = [0, 2**bits - 1, *np.random.default_rng(0).integers(2**bits, size=998).tolist()]
    middles = law.ppf((np.array(bins) + 0.5) / 2**bits).astype(f"float{dtype[1:]}")
    got = through_cdf(arguments.format(f"{dtype} {bits}"), middles).stdout
    assert "".join(f"{byte:08b}" for byte in got) == "".join(f"{n:0{bits}b}" for n in bins)


@pytest.mark.parametrize("value", [-1.0, np.nan, np.inf])
def test_the_cdf_tool_hides_no_impossible_value(value: float) -> None:
    result = through_cdf("exponential f64 8", np.array([value]))
    assert (result.returncode, b"outside the support" in result.stderr) == (2, True)
