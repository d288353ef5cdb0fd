"""What earlier releases stored still opens and continues, and their names are still there.

The files in tests/vectors/stored are never written again. A new format adds a file beside them.
"""

import json
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import randjit as rj
from helpers import ROOT, assert_names_are_as_recorded
from randjit import compat

STORED = ROOT / "tests" / "vectors" / "stored"
# What came next from each thing, in the process that stored it.
FOLLOWING = json.loads((STORED / "following.json").read_text())


def twice(draw: Callable[[], Any]) -> list[Any]:
    return [draw().tolist(), draw().tolist()]


def from_key(source: rj.Key | rj.Generator) -> list[Any]:
    return twice(lambda: rj.sample("bits", source, 3))


# How each stored pickle is continued.
PICKLES: dict[str, Callable[[Any], Any]] = {
    "Key": from_key,
    "Generator": from_key,
    "Estimate": lambda estimate: [estimate.mean, estimate.sem],
    "bits": lambda function: function(rj.key(42), 3).tolist(),
    "Stream": lambda stream: twice(lambda: stream.sample("normal", 3)),
    "cubek": lambda stream: twice(lambda: stream.random_uniform(0, 1, np.empty(3, np.float32))),
    "curand_generator": lambda stream: twice(lambda: stream.generate(3)),
    "numpy_philox": lambda stream: twice(lambda: stream.random(3, "f32")),
    "torch_cuda": lambda stream: twice(lambda: stream.rand(3)),
    "jax_threefry": lambda random: random.bits(random.key(2**40 + 1), 3).tolist(),
    "pallas_philox": lambda random: random.bits(random.key(1), (1, 2, 6)).tolist(),
}


def command(*arguments: str, request: bytes) -> bytes:
    return subprocess.check_output([sys.executable, "-m", "randjit", *arguments], input=request)


def values_of(request: bytes) -> str:
    return command("sample", "-", "--out", "-", request=request).hex()


@pytest.mark.parametrize("name", PICKLES)
def test_a_pickle_continues(name: str) -> None:
    stored = pickle.loads((STORED / f"{name}.pickle").read_bytes())
    again = pickle.loads(pickle.dumps(stored))
    assert PICKLES[name](stored) == PICKLES[name](again) == FOLLOWING[f"{name}.pickle"]


def test_every_public_class_has_a_stored_pickle() -> None:
    public = [getattr(module, name) for module in (rj, compat) for name in module.__all__]
    classes = {each.__name__ for each in public if isinstance(each, type)}
    assert classes - set(PICKLES) == {"DeviceGenerator", "Plan"}
    for bound_to_a_device in rj.prepare("bits", 3), rj.DeviceGenerator(1, "cpu"):
        with pytest.raises(TypeError, match="pickle"):
            pickle.dumps(bound_to_a_device)


def test_a_keys_words_open() -> None:
    key = rj.Key.from_words(json.loads((STORED / "key.json").read_text()))
    assert key == rj.key(42).fold_in("layer.0").split(3)[2].fold_in(7)
    assert from_key(key) == FOLLOWING["key.json"]


def test_a_generators_state_continues() -> None:
    saved = (STORED / "generator.json").read_text()
    generator = rj.Generator.restore(saved)
    assert generator.save() == saved.strip()
    assert from_key(generator) == FOLLOWING["generator.json"]
    with pytest.raises(ValueError, match="has version 2; this release reads version 1"):
        rj.Generator.restore(saved.replace('"version":1', '"version":2'))


@pytest.mark.parametrize("name", ["request_seed.json", "request_key.json", "request_foreign.json"])
def test_a_request_gives_the_same_tensor_with_or_without_its_version(name: str) -> None:
    stored = (STORED / name).read_bytes()
    unversioned = json.loads(stored)
    assert unversioned.pop("version") == 1
    assert values_of(stored) == values_of(json.dumps(unversioned).encode()) == FOLLOWING[name]


def test_a_foreign_request_continues() -> None:
    stored = (STORED / "request_foreign.json").read_bytes()
    following = command("next", "-", "--request", request=stored)
    assert values_of(following) == FOLLOWING["next of request_foreign.json"]


def test_a_requests_own_family_hides_a_built_in_one() -> None:
    """So a release that adds a distribution cannot change a request that already had its name."""
    families = {"gamma": {"expression": "7"}}
    request = {"distribution": "gamma()", "families": families, "dtype": "u8", "shape": 2}
    assert values_of(json.dumps(request).encode()) == "0707"


def test_public_names() -> None:
    entries = {"distributions": type(rj.distributions()[0]), "devices": rj._catalogue.Device}
    assert_names_are_as_recorded(rj, **entries)
    jax_random = type(compat.jax_threefry())
    assert_names_are_as_recorded(compat, jax_threefry=jax_random, streams=type(compat.streams()[0]))
