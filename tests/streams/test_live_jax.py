"""The installed JAX, on seeded random keys and shapes."""

import random
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pytest
from jax.experimental.pallas import tpu
from jax.experimental.pallas.ops.tpu.random import philox
from stream_command import Request, needs_x86_with_fma, next_state, sample

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)

DRAWS: list[tuple[str, str, dict[str, Any]]] = [
    ("bits", "uint8", {}),
    ("bits", "uint16", {}),
    ("bits", "uint64", {}),
    ("uniform", "float64", {"minval": -2.7, "maxval": 3.3}),
    ("uniform", "bfloat16", {"minval": -2.7, "maxval": 3.3}),
    ("normal", "float32", {}),
    ("normal", "float16", {}),
    ("exponential", "float32", {}),
    ("exponential", "float16", {}),
    ("truncated_normal", "float32", {"lower": -0.3, "upper": 4.5}),
    ("truncated_normal", "float16", {"lower": -2.0, "upper": 1.3}),
    ("truncated_normal", "bfloat16", {"lower": -2.0, "upper": 1.3}),
    ("randint", "int8", {"minval": -200, "maxval": 77}),
    ("randint", "uint64", {"minval": 5, "maxval": 10**15}),
]


def random_shape(chance: random.Random) -> list[int]:
    return [chance.randint(1, 23) for _ in range(chance.randint(2, 4))]


def request_for(stream: str, key: jax.Array, want: Any, **fields: Any) -> Request:
    words = jax.random.key_data(key).tolist()
    return {"stream": stream, "key": words, "dtype": want.dtype.name, "shape": want.shape} | fields


def assert_same(request: Request, want: Any) -> None:
    pattern = f"u{want.dtype.itemsize}"
    got = np.frombuffer(sample(request), pattern)
    np.testing.assert_array_equal(got, np.asarray(want).ravel().view(pattern))


@needs_x86_with_fma
@pytest.mark.parametrize("number", range(len(DRAWS)), ids=lambda n: "-".join(DRAWS[n][:2]))
def test_threefry(number: int) -> None:
    name, dtype, params = DRAWS[number]
    chance = random.Random(number)
    # JAX takes long to compile each shape, so distributions take turns with the two layouts.
    for partitionable in (True, False) if name == "bits" else (number % 2 == 1,):
        key = jax.random.key(chance.getrandbits(63))
        with jax.threefry_partitionable(partitionable):
            want = getattr(jax.random, name)(key, shape=random_shape(chance), dtype=dtype, **params)
        fields = {"distribution": name, "params": params}
        options = {"partitionable": partitionable}
        assert_same(request_for("jax_threefry", key, want, options=options, **fields), want)


@needs_x86_with_fma
def test_output_in_several_chunks_keeps_a_layout_that_depends_on_the_size() -> None:
    key = jax.random.key(1)
    with jax.threefry_partitionable(False):
        want = jax.random.normal(key, (3, 1_500_001), "float32")
    options = {"partitionable": False}
    assert_same(
        request_for("jax_threefry", key, want, distribution="normal", options=options), want
    )


@pytest.mark.parametrize("algorithm", ["THREE_FRY", "PHILOX", "DEFAULT"])
def test_xla(algorithm: str) -> None:
    chance = random.Random(algorithm)
    for dtype in ("uint8", "uint32", "uint32", "uint64"):
        state = [chance.getrandbits(64), 2 ** chance.choice([32, 64]) - chance.randint(1, 99)]
        after, want = jax.lax.rng_bit_generator(
            np.array(state, np.uint64),
            random_shape(chance),
            dtype,
            getattr(jax.lax.RandomAlgorithm, "RNG_" + algorithm),
        )
        request = {"stream": "xla", "state": state, "options": {"algorithm": algorithm}}
        request |= {"distribution": "bits", "dtype": dtype, "shape": want.shape}
        assert_same(request, want)
        assert next_state(request) == after.tolist()


def test_pallas() -> None:
    def interpreted(function: Callable[[], Any]) -> Any:
        with tpu.force_tpu_interpret_mode(True):
            return function()

    key = jax.random.key(2**40 + 9, impl="pallas_philox4x32")
    words = jax.random.key_data(key)
    offset = 2**32 - 50
    want = interpreted(lambda: philox.philox_4x32_count(words, (2, 300, 7), offset, False))
    options = {"fuse_output": False, "offset": offset}
    assert_same(request_for("pallas_philox", key, want, distribution="bits", options=options), want)

    want = interpreted(lambda: jax.random.bernoulli(key, np.float32(0.3), (5, 9), mode="high"))
    fields = {"distribution": "bernoulli", "params": {"p": 0.3, "mode": "high"}}
    assert_same(request_for("pallas_philox", key, want, **fields), want)


@needs_x86_with_fma
def test_the_cpp_example_makes_a_models_initial_weights(tmp_path: Path) -> None:
    init, f32 = jax.nn.initializers, np.float32
    embed_key, blocks_key, head_key = jax.random.split(jax.random.key(42), 3)
    weights = [init.normal(0.02)(embed_key, (100, 48), f32)]
    for block in range(2):
        up_key, down_key = jax.random.split(jax.random.fold_in(blocks_key, block))
        weights.append(init.he_normal()(up_key, (48, 192), f32))
        weights.append(init.lecun_normal()(down_key, (192, 48), f32))
    weights.append(init.glorot_uniform()(head_key, (48, 100), f32))

    subprocess.run(["jax_weights", "cpu", tmp_path / "weights"], check=True)
    assert (tmp_path / "weights").read_bytes() == b"".join(each.tobytes() for each in weights)
