"""Foreign streams, against the originals and their recorded outputs."""

import json
import pickle
from typing import Any

import jax
import numpy as np
import pytest
from helpers import ROOT, assert_same, assert_same_as_jax
from randjit import compat


def recorded(stream: str) -> list[dict[str, Any]]:
    files = [json.loads(path.read_text()) for path in (ROOT / "tests" / "vectors").glob("*.json")]
    cases = [case for file in files for case in file.get("cases", []) if "stream" in case]
    return [
        case
        for case in cases
        if case["stream"] == stream and case.get("bits") and "index" not in case
    ]


def first_of_each(stream: str) -> dict[str, dict[str, Any]]:
    return {case["distribution"]: case for case in reversed(recorded(stream))}


def patterns(array: Any) -> Any:
    return array.ravel().view(f"u{array.itemsize}").tolist()


def assert_recorded(values: Any, case: dict[str, Any]) -> None:
    if case.get("exact"):
        assert patterns(values) == case["bits"]
        return
    expected = np.array(case["bits"], f"u{values.itemsize}").view(values.dtype)
    ulp = np.spacing(np.maximum(abs(expected), case.get("ulp_floor", 0)))
    assert (abs(values.ravel() - expected) <= case["max_ulp"] * ulp).all()


@pytest.mark.parametrize("name", [info.name for info in compat.streams()])
def test_every_stream_gives_its_recorded_values(name: str) -> None:
    cases = first_of_each(name).values()
    assert cases
    for case in cases:
        start = case.get("seed"), case.get("key"), case.get("state")
        stream = compat.Stream(name, *start, **case.get("options", {}))
        twin = pickle.loads(pickle.dumps(stream))
        values = stream.sample(case["distribution"], case["shape"], case["dtype"], **case["params"])
        assert_recorded(values, case)
        assert_same(
            twin.fill(np.zeros_like(values), case["distribution"], **case["params"]), values
        )
        assert vars(twin) == vars(stream)


def test_torch_cuda() -> None:
    # What torch.manual_seed(0); torch.randn(3, device="cuda") prints.
    generator = compat.torch_cuda(0, gpu="A100")
    assert generator.randn(3).tolist() == pytest.approx([-0.9247, -0.4253, -2.6438], abs=1e-4)
    with pytest.raises(ValueError, match="std"):
        generator.normal_(np.empty(3, np.float32), std=-1)
    assert generator.get_offset() == 4

    calls: dict[str, Any] = {
        "uniform": lambda out, minval, maxval: generator.uniform_(out, minval, maxval),
        "bernoulli": lambda out, p: generator.bernoulli_(out, p),
        "bernoulli_tensor": lambda out, p: generator.bernoulli(np.full_like(out, p)),
        "randint": lambda out, minval, maxval: generator.randint(minval, maxval, out.shape),
    }
    for name, call in calls.items():
        case = first_of_each("torch_cuda")[name]
        generator.manual_seed(case["seed"])
        generator.set_offset(case["options"]["offset"])
        values = call(np.empty(case["shape"], np.float32), **case["params"])
        assert patterns(values) == case["bits"]
        assert generator.get_offset() == case["next_state"]["offset"]


@pytest.mark.parametrize("partitionable", [True, False])
def test_jax_threefry(partitionable: bool) -> None:
    ours = compat.jax_threefry(partitionable)
    calls: list[tuple[Any, ...]] = [
        ("split", 3),
        ("fold_in", 9),
        ("bits", (3, 5), np.uint16),
        ("uniform", (7,), np.float32, -1, 3),
        ("normal", (7,)),
        ("exponential", (7,)),
        ("truncated_normal", -1.0, np.arange(1, 5, dtype=np.float32)),
        ("bernoulli", 0.3, (20,)),
        ("randint", (7,), -5, 100),
    ]
    with jax.threefry_partitionable(partitionable):
        key = jax.random.PRNGKey(-3)
        assert_same(ours.key(-3), key)
        for name, *arguments in calls:
            theirs = getattr(jax.random, name)(key, *arguments)
            check = assert_same_as_jax if name.endswith(("normal", "exponential")) else assert_same
            check(getattr(ours, name)(key, *arguments), theirs)


def test_rng_bit_generator() -> None:
    state = np.arange(4, dtype=np.uint32)
    algorithm = jax.lax.RandomAlgorithm.RNG_PHILOX
    theirs = jax.lax.rng_bit_generator(state, (3, 5), algorithm=algorithm)
    for pair in zip(
        compat.rng_bit_generator(state, (3, 5), algorithm="PHILOX"), theirs, strict=True
    ):
        assert_same(*pair)


def test_numpy_philox_keeps_step() -> None:
    start: dict[str, Any] = {"key": 2**100 + 5, "counter": 2**64 - 2}
    ours, theirs = compat.numpy_philox(**start), np.random.Generator(np.random.Philox(**start))
    draws: list[tuple[int, Any]] = [(3, np.float32), (5, np.float64), (2, np.float32)]
    for size, dtype in draws:
        assert_same(ours.random(size, dtype), theirs.random(size, dtype))
        assert_same(ours.random_raw(size), theirs.bit_generator.random_raw(size))


def test_curand_and_cubek() -> None:
    case = first_of_each("curand_host")["uniform"]
    generator = compat.curand_generator(case["seed"], case["options"]["offset"])
    assert patterns(generator.generate_uniform(len(case["bits"]))) == case["bits"]
    assert generator.options["drawn_before"] == len(case["bits"])

    case = first_of_each("cubek")["bernoulli"]
    launches = compat.cubek(case["seed"])
    out = np.empty(case["shape"], np.float32)
    for _ in range(case["options"]["launch"]):
        launches.random_normal(0, 1, out)
    assert patterns(launches.random_bernoulli(case["params"]["p"], out)) == case["bits"]


def test_what_a_stream_lacks_is_refused() -> None:
    refusals: list[tuple[Any, str]] = [
        (lambda: compat.torch_cuda(0).rand(3), "depend on the GPU"),
        (lambda: compat.torch_cuda(0, "A100").rand(3, index=[1, 2, 3]), "neither"),
        (lambda: compat.torch_cuda(0, "A100").sample("gamma", 3), "randint"),
        (lambda: compat.jax_threefry().normal([1, -2]), "key is"),
        (lambda: compat.Stream("mt19937").sample("bits"), "numpy_philox"),
    ]
    for call, message in refusals:
        with pytest.raises(ValueError, match=message):
            call()
