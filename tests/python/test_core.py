"""Keys, fills, plans and refusals."""

import copy
import ctypes
import inspect
import json
import pickle
import platform
import runpy
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import pytest
import randjit as rj
from helpers import ROOT, assert_same

KEY = rj.key(42)


class Exporter:
    """An array that offers DLPack alone."""

    def __init__(self, array: Any, **forced: Any) -> None:
        self.array = array
        self.forced = forced

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options, **self.forced)

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()


class OldExporter(Exporter):
    def __dlpack__(self) -> Any:  # type: ignore[override]
        return self.array.__dlpack__()


def test_the_monte_carlo_example() -> None:
    runpy.run_path(str(ROOT / "examples" / "monte_carlo.py"))["main"]([])


def test_a_shape_may_come_from_the_index_or_be_an_array_of_rank_0() -> None:
    whole = rj.normal(KEY, np.array(6))
    assert_same(rj.normal(KEY, index=[[5], [2]]), whole[[[5], [2]]])
    assert_same(rj.normal(KEY, index=None), whole[0])
    with pytest.raises(ValueError, match="shape is array"):
        rj.normal(KEY, np.array(1.5))


def test_a_seed_in_place_of_a_keys_words_is_explained() -> None:
    with pytest.raises(ValueError, match=r"use randjit.key\(42\)"):
        rj.Key(42)  # type: ignore[arg-type]


def test_a_request_takes_a_derived_key() -> None:
    key = KEY.fold_in("layer.0")
    request = json.dumps({"distribution": "normal", "shape": [9], "key": key.words().tolist()})
    for flags, expected in ([], key), (["--seed", "42"], KEY):
        command = [sys.executable, "-m", "randjit", "sample", "-", "--out", "-", *flags]
        written = subprocess.check_output(command, input=request.encode())
        assert written == rj.normal(expected, 9).tobytes()


def test_bits_are_those_of_random123() -> None:
    assert rj.bits(rj.key(0), 4).tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert rj.key(2**64 - 2).words().tolist() == [2**32 - 2, 2**32 - 1, 0, 0]


def test_keys_derive_as_the_stream_defines() -> None:
    # A fill cannot reach block 2^63, so the parent keys come from a plain Philox.
    def block(key: list[int], number: int) -> list[int]:
        k0, k1 = key[:2]
        words = [number % 2**32, number >> 32, *key[2:]]
        for _ in range(10):
            p, q = 0xD2511F53 * words[0], 0xCD9E8D57 * words[2]
            words = [q >> 32 ^ words[1] ^ k0, q % 2**32, p >> 32 ^ words[3] ^ k1, p % 2**32]
            k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
        return words

    words = KEY.words().tolist()
    assert KEY.split(3)[2].words().tolist() == block(block(words, 2**63), 2)
    assert KEY.fold_in(2**64 - 1).words().tolist() == block(block(words, 2**63 + 1), 2**64 - 1)
    assert KEY.fold_in("é") == KEY.fold_in("é".encode())
    assert len({KEY, KEY.fold_in(0), KEY.fold_in("0"), KEY.fold_in(""), KEY.fold_in("\0")}) == 5


def test_keys_and_generators_pickle() -> None:
    key = KEY.fold_in("layer")
    assert pickle.loads(pickle.dumps(key)) == key == rj.Key.from_words(key.words())
    generator = rj.Generator(key)
    rj.normal(generator, 3)
    copies = [
        pickle.loads(pickle.dumps(generator)),
        copy.deepcopy(generator),
        rj.Generator.restore(generator.save()),
    ]
    expected = rj.normal(generator, 3)
    for other in copies:
        assert_same(rj.normal(other, 3), expected)


def test_a_failed_call_leaves_the_generator() -> None:
    generator = rj.Generator(42)
    with pytest.raises(ValueError, match="std"):
        rj.normal(generator, 3, std=-1)
    assert_same(rj.normal(generator, 3), rj.normal(KEY, 3))
    assert generator.calls == 1


@pytest.mark.parametrize("entry", rj.distributions(), ids=lambda entry: entry.name)
def test_every_distribution_is_a_function(entry: Any) -> None:
    function = getattr(rj, entry.name)
    params = {parameter.name: parameter.example for parameter in entry.parameters}
    params = {name: value for name, value in params.items() if value is not None}
    shape = (5, *entry.example_shape)
    assert set(params) <= set(inspect.signature(function).parameters)
    expected = rj.sample(entry.name, KEY, shape, entry.dtype, device="reference", **params)
    assert_same(function(KEY, shape, *params.values(), device="reference"), expected)


@pytest.mark.parametrize(
    ("given", "dtype"),
    [("bf16", ml_dtypes.bfloat16), (ml_dtypes.bfloat16,) * 2, ("float16", "f2"), (float, "f8")],
)
def test_dtypes(given: Any, dtype: Any) -> None:
    values = rj.normal(KEY, 100, dtype=given)
    assert_same(rj.fill(np.empty(100, dtype), "normal", KEY), values)
    if values.itemsize == 2:
        assert_same(values, rj.normal(KEY, 100).astype(dtype))


@pytest.mark.parametrize("wrap", [lambda array: array, Exporter])
@pytest.mark.parametrize(
    "view", [lambda a: a[:10, :20], lambda a: a.T[:10, :20], lambda a: a[29::-3, 1::2]]
)
def test_strides_move_values_and_spare_gaps(
    view: Callable[[Any], Any], wrap: Callable[[Any], Any]
) -> None:
    whole, expected = np.zeros((2, 30, 40), np.float32)
    view(expected)[...] = rj.normal(KEY, (10, 20))
    out = view(whole)
    references = sys.getrefcount(out)
    rj.fill(wrap(out), "normal", KEY)
    assert_same(whole, expected)
    assert sys.getrefcount(out) == references


def test_addressing() -> None:
    whole = rj.uniform(KEY, (7, 50))
    assert_same(rj.uniform(KEY, (2, 9), global_shape=(7, 50), start=(5, 3)), whole[5:, 3:12])
    assert_same(rj.uniform(KEY, 3, index=[100, 205, 205]), whole.ravel()[[100, 205, 205]])
    assert_same(rj.uniform(KEY), whole[0, 0])
    assert rj.uniform(KEY, (0, 4)).shape == (0, 4)
    keys = KEY.split(3)
    rows = rj.uniform(np.stack([key.words() for key in keys]), (3, 50))
    assert_same(rows, [rj.uniform(key, 50) for key in keys])


def test_a_parameter_may_take_any_form() -> None:
    expected = rj.normal(KEY, (2, 3), std=2.0)
    forms = [2, np.int8(2), np.float32(2), [2, 2, 2], np.full((2, 1), 2.0), Exporter(np.array(2))]
    for std in forms:
        assert_same(rj.normal(KEY, (2, 3), std=std, device="reference"), expected)


def test_new_keys_sizes_and_numbers_do_not_compile() -> None:
    rj.normal(KEY, 100, std=3)
    before = rj.compile_count()
    rj.normal(rj.key(7), 12345, mean=-2.5, std=0.1)
    assert rj.compile_count() == before > 0


def test_a_plan_keeps_its_arrays_and_reads_them_afresh() -> None:
    plan = rj.prepare("normal", 40, std=np.full(40, 3.0))
    assert_same(plan.fill(np.empty(40, np.float32), KEY), rj.normal(KEY, 40, std=3))
    mean = np.zeros(40)
    plan = rj.prepare("normal", 40, mean=mean)
    mean += 5
    assert_same(plan.fill(np.empty(40, np.float32), rj.Generator(42)), rj.normal(KEY, 40, 5))
    with pytest.raises(ValueError, match=r"the plan is for f32 of shape \[40\]"):
        plan.fill(np.empty(41, np.float32), KEY)


def test_large_arrays_are_aligned_and_writable() -> None:
    values = rj.uniform(KEY, (1024, 1024))
    assert values.ctypes.data % 2**21 == 0 and values.flags.writeable
    assert_same(values, rj.fill(np.empty_like(values), "uniform", KEY, threads=1))


def test_the_rounding_mode_does_not_reach_a_fill() -> None:
    expected = rj.normal(KEY, 100, std=0.1)
    libm = ctypes.CDLL("libm.so.6")
    toward_zero = {"x86_64": 0xC00, "aarch64": 0xC00000}[platform.machine()]
    assert libm.fesetround(toward_zero) == 0
    try:
        values = rj.normal(KEY, 100, std=0.1)
    finally:
        libm.fesetround(0)
    assert_same(values, expected)


def read_only(array: Any) -> Any:
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("make_out", "message"),
    [
        (read_only, "read-only"),
        (lambda a: Exporter(read_only(a)), "read-only"),
        (lambda a: Exporter(a, copy=True), "exported a copy"),
        (lambda a: np.lib.stride_tricks.as_strided(a, (4, 4), (4, 4)), "overlap"),
        (OldExporter, "DLPack version 0"),
        (lambda a: Exporter(a.view(np.uint8)[1:9].view(np.float32)), "multiple of 4"),
        (lambda a: a.view("V2"), "dtype"),
        (lambda a: a.view(np.complex64), "complex64"),
        (lambda a: Exporter(a.view(np.complex64)), "type code 5"),
        (lambda a: a.view(np.int32), "i32"),
        (lambda a: a.tolist(), "a buffer or a DLPack tensor"),
    ],
)
def test_bad_outputs_are_refused(make_out: Callable[[Any], Any], message: str) -> None:
    memory = np.zeros(16, np.float32)
    with pytest.raises(ValueError, match=message):
        rj.fill(make_out(memory), "normal", KEY)
    assert not memory.any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"spec": "nromal"}, "normal"),
        ({"spec": None}, "spec is None"),
        ({"key": 42}, "randjit.key"),
        ({"key": np.zeros(3, np.uint32)}, "four u32"),
        ({"shape": (2, -1)}, "shape"),
        ({"shape": (2.0,)}, "integers"),
        ({"shape": (2**40, 2**40)}, "2\\^60"),
        ({"dtype": "f128"}, "f128"),
        ({"dtype": 3}, "dtype is 3"),
        ({"sdt": 1}, "std"),
        ({"std": -1}, "std is -1"),
        ({"std": "1"}, "a number or an array"),
        ({"std": 1j}, "complex"),
        ({"std": 10**400}, "1e308"),
        ({"std": np.ones(3)}, "broadcast"),
        ({"engine": "mt19937"}, "philox4x32_10"),
        ({"device": "tpu"}, "reference"),
        ({"threads": -1}, "threads is -1"),
        ({"start": 1}, "global_shape"),
        ({"global_shape": 5, "start": 2}, "within"),
        ({"index": [0.5]}, "an id is 0.5"),
        ({"index": np.ones(4)}, "integers"),
    ],
)
def test_bad_arguments_are_refused(change: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        rj.sample(**{"spec": "normal", "key": KEY, "shape": 4, **change})


@pytest.mark.parametrize("seed", [-1, 2**64, 1.5, "1"])
def test_bad_seeds_are_refused(seed: Any) -> None:
    with pytest.raises(ValueError, match="seed is"):
        rj.key(seed)


def test_an_impossible_allocation_is_a_memory_error() -> None:
    with pytest.raises(MemoryError):
        rj.normal(KEY, 2**59)


def test_the_command_gives_the_same_values(tmp_path: Path) -> None:
    arguments = ["sample", "normal", "--shape", "3,5", "--seed", "42", "--out", "x.npy"]
    subprocess.run([sys.executable, "-m", "randjit", *arguments], cwd=tmp_path, check=True)
    assert_same(np.load(tmp_path / "x.npy"), rj.normal(KEY, (3, 5)))
