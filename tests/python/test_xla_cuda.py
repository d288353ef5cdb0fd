"""The CUDA handlers behind randjit.jax, on the stand-in driver."""

import numpy as np
import pytest
import randjit as rj
from helpers import assert_same
from stand_in import Array, counting, zeros
from xla_frame import run

KEY = rj.key(42)


def sampling(spec, out, arrays, global_shape, lists=""):
    attributes = {
        "spec": spec,
        "engine": rj.engines()[0],
        "numbers": "",
        "arrays": "".join(f"{name}," for name in arrays),
        "lists": lists,
        "global_shape": global_shape,
        "start": (0,) * len(global_shape),
        "check_default": False,
    }
    operands = [Array(x) for x in (KEY.words(), *arrays.values())]
    return lambda stage: run(stage, "randjit_sample", operands, [out], **attributes)


def assert_loads_first_and_never_waits(handler):
    with counting() as did:
        handler("initialize")
    assert did["ptx_loads"] > 0
    assert did["launches"] == did["waits"] == did["bytes_copied"] == 0
    with counting() as did:
        handler("execute")
    assert did["ptx_loads"] == did["waits"] == did["bytes_copied"] == 0


def test_a_shard_with_a_traced_start():
    out, offsets = zeros(2, 3), {"start": np.int64([1, 2]), "#shard": np.int32([2, 1])}
    assert_loads_first_and_never_waits(sampling("uniform", out, offsets, (8, 9)))
    assert_same(out.read(), rj.uniform(KEY, (8, 9))[5:7, 5:8])


def test_a_shard_of_logits():
    out, logits = zeros(2), np.float32([[1, 2, 3], [3, 0, 3]])
    arrays = {"logits": logits, "#shard": np.int32([1])}
    assert_loads_first_and_never_waits(sampling("categorical", out, arrays, (4,)))
    assert_same(out.read(), rj.categorical(KEY, logits=np.tile(logits, (2, 1)), dtype="f32")[2:])


def test_a_shard_with_an_index():
    out, index = zeros(2), np.int32([7, 3])
    arrays = {"index": index, "#shard": np.int32([1])}
    assert_loads_first_and_never_waits(sampling("uniform", out, arrays, (4,)))
    assert_same(out.read(), rj.uniform(KEY, index=index))


@pytest.mark.parametrize(
    ("name", "inputs", "outputs"), [("threefry2", 4, [1, 1]), ("philox4", 6, [(1, 4)])]
)
def test_a_block_function(name, inputs, outputs):
    arrays = [Array(np.zeros(shape, np.uint32)) for shape in [1] * inputs + outputs]

    assert_loads_first_and_never_waits(
        lambda stage: run(stage, f"randjit_{name}x32", arrays[:inputs], arrays[inputs:])
    )
    # Random123's answers for all zeros.
    assert arrays[inputs].read().flat[0] == {"threefry2": 0x6B200159, "philox4": 0x6627E8D5}[name]


@pytest.mark.parametrize(
    ("spec", "name", "lists"), [("quantiles(q)", "q", "q,"), ("dirichlet", "alpha", "")]
)
def test_what_the_host_must_read_is_read_only_when_the_call_runs(spec, name, lists):
    out, arrays = zeros(3), {name: np.float32([1, 2, 5])}
    handler = sampling(spec, out, arrays, (3,), lists)
    with counting() as did:
        handler("initialize")
    assert did["launches"] == did["waits"] == 0
    handler("execute")
    assert_same(out.read(), rj.sample(spec, KEY, 3, "f32", **arrays))


def test_an_error_waits_for_the_call_to_run():
    handler = sampling("normal(0, -1)", zeros(3), {}, (3,))
    handler("initialize")
    with pytest.raises(RuntimeError, match="std is -1"):
        handler("execute")
