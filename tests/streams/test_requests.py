"""Foreign streams on the command line. RANDJIT_DIGEST_DEVICE picks the device for the digests."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from stream_command import Request, next_request, next_state, run, sample

FIELDS = ("stream", "seed", "key", "state", "options", "distribution", "params", "dtype", "shape")
DIGESTS = [
    case
    for file in sorted((Path(__file__).parents[1] / "vectors").glob("*.json"))
    for case in json.loads(file.read_text()).get("cases", [])
    if "sha256" in case and case.get("exact")
]


def test_the_digests_are_found() -> None:
    assert len({case["stream"] for case in DIGESTS}) == 9


@pytest.mark.parametrize("case", DIGESTS, ids=lambda case: f"{case['stream']}-{case['id']}")
def test_digest(case: Request) -> None:
    request = {field: case[field] for field in FIELDS if field in case}
    data = sample(request, "--device", os.environ.get("RANDJIT_DIGEST_DEVICE", "cpu"))
    assert hashlib.sha256(data).hexdigest() == case["sha256"]


def test_numpy_sequences_continue_through_the_next_request() -> None:
    key = [2**64 - 3, 17]
    counter = [2**64 - 2, 2**64 - 1, 5, 0]
    philox = np.random.Philox(key=np.array(key, np.uint64), counter=np.array(counter, np.uint64))
    generator = np.random.Generator(philox)
    request: Request = {"stream": "numpy_philox", "key": key, "state": counter}
    for dtype, count in [("f32", 3), ("f64", 6), ("f32", 12), ("f32", 1), ("f32", 9), ("f64", 1)]:
        request |= {"distribution": "uniform", "dtype": dtype, "shape": [count]}
        want = generator.random(count, np.float32) if dtype == "f32" else generator.random(count)
        assert sample(request) == want.tobytes()
        state = dict(philox.state)
        assert next_state(request) == {
            "counter": philox.state["state"]["counter"].tolist(),
            **{name: state[name] for name in ("buffer_pos", "has_uint32", "uinteger")},
        }
        request = next_request(request)


def test_a_window_is_a_box_of_the_whole_and_has_its_state() -> None:
    request = {
        "stream": "xla",
        "state": [1, 2],
        "options": {"algorithm": "THREE_FRY"},
        "distribution": "bits",
        "shape": [5, 6, 7],
    }
    whole = np.frombuffer(sample(request), np.uint32).reshape(5, 6, 7)
    shard = request | {"global_shape": [5, 6, 7], "start": [1, 3, 2], "shape": [3, 3, 4]}
    assert sample(shard) == whole[1:4, 3:, 2:6].tobytes()
    assert next_state(shard) == next_state(request) == [1, 2 + 5 * 3 * 7]


def test_flags_list_parameters_and_the_other_commands() -> None:
    request: Request = {"stream": "jax_threefry", "distribution": "bernoulli", "shape": [2, 3]}
    assert sample(request | {"params": {"p": [0, 1, 1]}}) == bytes([0, 1, 1, 0, 1, 1])
    request |= {"distribution": "bits"}
    assert sample(request, "--seed", "7") == sample(request | {"key": [0, 7]}) != sample(request)
    assert next_state(request) is None
    assert b"jax_threefry_bits" in run(request, "emit", "--target", "cuda")
    assert b"torch_cuda" in subprocess.run(["randjit", "list"], capture_output=True).stdout
    with pytest.raises(subprocess.CalledProcessError, match="status 2"):
        sample(request, "--engine", "philox4x32_7")
