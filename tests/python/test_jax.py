"""JAX on the CPU, as four devices."""

import functools
import re
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import randjit as rj
import randjit.jax as rjx
from helpers import (
    ARRAY_CALLS,
    assert_names_are_as_recorded,
    assert_same,
    assert_same_as_jax,
    run_gpu_check_on_the_cpu,
)
from jax import NamedSharding, P
from jax.extend.random import threefry2x32_p
from jax.sharding import AxisType
from randjit import compat

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)

KEY = rj.key(42)
KEYS = KEY.split(4)
WORDS = np.stack([key.words() for key in KEYS])


def mesh_of(kind: AxisType = AxisType.Auto) -> Any:
    return jax.make_mesh((2, 2), ("x", "y"), (kind, kind))


def run_without_collectives(function: Any, *arguments: Any) -> tuple[Any, set[str]]:
    """The result, and the shapes that randjit's custom calls make on one device."""
    compiled = function.lower(*arguments).compile()
    text = compiled.as_text()
    assert not re.search("all-gather|all-reduce|all-to-all|collective-|reduce-scatter", text)
    shapes = re.findall(r'= \(?\w+\[([\d,]*)\].*custom_call_target="randjit_', text)
    return compiled(*arguments), set(shapes)


def test_public_names() -> None:
    assert_names_are_as_recorded(rjx)


def test_the_steps_of_gpu_check() -> None:
    run_gpu_check_on_the_cpu("jax")


@pytest.mark.parametrize(("spec", "params"), ARRAY_CALLS)
def test_sharded_and_batched_calls_equal_numpys(spec: str, params: dict[str, Any]) -> None:
    expected = np.stack([rj.sample(spec, key, (8, 12), **params) for key in KEYS])

    def draw(words: Any) -> Any:
        return rjx.sample(spec, words, (8, 12), **params)

    assert_same(draw(KEYS[0]), expected[0])
    sharded = jax.jit(draw, out_shardings=NamedSharding(mesh_of(), P("x", "y")))
    values, shapes = run_without_collectives(sharded, WORDS[0])
    assert_same(values, expected[0])
    assert shapes == {"4,6"}
    batched = jax.jit(jax.vmap(draw), out_shardings=NamedSharding(mesh_of(), P("x", None, "y")))
    values, shapes = run_without_collectives(batched, WORDS)
    assert_same(values, expected)
    assert shapes == {"2,8,6"}


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_out_sharding(kind: AxisType) -> None:
    mesh, spec = mesh_of(kind), P(None, ("y", "x"))
    mean = np.arange(12, dtype=np.float32)

    def draw(words: Any, mean: Any) -> Any:
        return rjx.sample("normal", words, (8, 12), mean=mean, out_sharding=spec)

    with jax.set_mesh(mesh):
        values, shapes = run_without_collectives(jax.jit(draw), KEY.words(), mean)
    assert_same(values, rj.normal(KEY, (8, 12), mean))
    assert shapes == {"8,3"} and values.sharding.spec == spec


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
@pytest.mark.parametrize(
    ("shape", "spec", "message"),
    [
        ((7, 8), P("x"), r"axis 0 of shape \(7, 8\) into 2 parts"),
        ((8, 6), P(None, ("x", "y")), "axis 1 .* into 4 parts"),
        ((1,), P("x"), "evenly"),
        ((8,), P("x", "y"), "at most the axes"),
        ((8,), P(P.UNCONSTRAINED), "UNCONSTRAINED"),
    ],
)
def test_out_sharding_must_divide_the_shape(kind, shape, spec, message) -> None:
    with pytest.raises(ValueError, match=message):
        rjx.sample("normal", KEY, shape, out_sharding=NamedSharding(mesh_of(kind), spec))
    with jax.set_mesh(mesh_of(kind)), pytest.raises(ValueError, match=message):
        rjx.sample("normal", KEY, shape, out_sharding=spec)


def test_a_shape_that_the_mesh_does_not_divide() -> None:
    @jax.jit
    def draw(words: Any) -> Any:
        values = rjx.sample("normal", words, (7, 10))
        return jax.lax.with_sharding_constraint(values, NamedSharding(mesh_of(), P("x", "y")))

    assert_same(draw(KEY.words()), rj.normal(KEY, (7, 10)))


def test_traced_starts() -> None:
    def row(number: Any) -> Any:
        return rjx.sample("normal", KEY, (1, 5), global_shape=(4, 5), start=(number, 0))

    expected = rj.normal(KEY, (4, 5))
    assert_same(jax.vmap(row)(jnp.arange(4))[:, 0], expected)
    by_hand = jax.shard_map(
        lambda: row(jax.lax.axis_index(("x", "y"))),
        mesh=mesh_of(),
        in_specs=(),
        out_specs=P(("x", "y")),
    )
    assert_same(jax.jit(by_hand)(), expected)
    with pytest.raises(jax.errors.JaxRuntimeError, match="must lie within"):
        jax.jit(row)(4).block_until_ready()


def test_vmap_scan_and_grad() -> None:
    def draw(words: Any, mean: Any) -> Any:
        return rjx.sample("normal", words, (3, 5), mean=mean)

    means = np.arange(10, dtype=np.float32).reshape(2, 5)
    expected = np.array([[rj.normal(key, (3, 5), mean) for mean in means] for key in KEYS])
    assert_same(jax.vmap(jax.vmap(draw, (None, 0)), (1, None))(WORDS.T, means), expected)
    assert_same(jax.vmap(draw, (None, 0))(WORDS[1], means), expected[1])

    def total(scale: Any) -> Any:
        _, draws = jax.lax.scan(lambda s, words: (s, s * draw(words, means[0])), scale, WORDS)
        return draws.sum(), draws

    gradient, draws = jax.grad(total, has_aux=True)(1.0)
    assert_same(draws, expected[:, 0])
    assert gradient == pytest.approx(expected[:, 0].sum(), rel=1e-5)


def test_a_traced_start_beside_a_large_one() -> None:
    window = {"global_shape": (4, 2**50)}
    far = np.int64(2**40 + 1)

    def rows(number, words):
        return rjx.sample("normal", words, (1, 5), start=(number, far), **window)

    expected = [rj.normal(key, (1, 5), start=(2, far), **window) for key in KEYS]
    assert_same(jax.jit(jax.vmap(rows, (None, 0)))(2, WORDS), expected)


def native(words):
    return jax.random.wrap_key_data(words, impl=rjx.native_prng)


def pallas(words):
    return jax.random.wrap_key_data(words[:2], impl=rjx.pallas_philox_prng)


# Each gives three values that depend on a device's own words.
DEVICE_DRAWS = {
    "key": lambda words: rjx.sample("uniform", words, 3),
    "parameter": lambda words: rjx.sample("uniform", KEY, 3, high=words[0] / 2.0**32),
    "index": lambda words: rjx.sample("uniform", KEY, 3, index=words[:3]),
    "start": lambda words: rjx.sample("uniform", KEY, 3, global_shape=99, start=words[0] % 90),
    "vmap": lambda words: jax.vmap(lambda i: rjx.sample("uniform", words, index=i))(jnp.arange(3)),
    "threefry2x32": lambda words: rjx.threefry2x32(1, 2, 3, words[:3])[0] / 2.0**32,
    "native": lambda words: jax.random.uniform(jax.random.split(native(words))[1], (3,)),
    "pallas": lambda words: jax.random.uniform(jax.random.fold_in(pallas(words), 1), (3,)),
}


@pytest.mark.parametrize("source", DEVICE_DRAWS)
def test_draws_vary_among_devices_as_their_operands_do(source) -> None:
    draw = DEVICE_DRAWS[source]

    def step(weight, words):
        noise = draw(words[0])
        assert jax.typeof(noise).manual_axis_type.varying == {"x"}
        assert not jax.typeof(draw(WORDS[0])).manual_axis_type.varying
        gradient = jax.grad(lambda w: jax.lax.pmean((w * noise).sum(), "x"))(weight)
        return gradient[None], noise[None]

    on_mesh = jax.shard_map(step, mesh=mesh_of(), in_specs=(P(), P("x")), out_specs=P("x"))
    gradients, noise = map(np.asarray, jax.jit(on_mesh)(1.0, WORDS[:2]))
    assert_same(noise, jax.jit(jax.vmap(draw))(WORDS[:2]))
    assert gradients == pytest.approx([noise.sum() / 2] * 2)


@pytest.mark.parametrize("out_sharding", [None, P("y")])
def test_a_shard_map_over_some_of_the_axes(out_sharding) -> None:
    def draw(words):
        values = rjx.sample("normal", words[0], 6, out_sharding=out_sharding)
        assert jax.typeof(values).manual_axis_type.varying == {"x"}
        with pytest.raises(ValueError, match="enclosing shard_map"):
            rjx.sample("normal", words[0], 6, out_sharding=P("x"))
        return values[None]

    with jax.set_mesh(mesh_of()):
        on_x = jax.shard_map(draw, in_specs=P("x"), out_specs=P("x"), axis_names={"x"})
        assert_same(jax.jit(on_x)(WORDS[:2]), rj.normal(WORDS[:2], (2, 6)))


def in_shard_map(function):
    return jax.jit(jax.shard_map(function, mesh=mesh_of(), in_specs=P(), out_specs=P()))


TRANSFORMS = {
    "eager": lambda f: f,
    "jit": jax.jit,
    "vmap": lambda f: lambda x: jax.vmap(f)(x[None])[0],
    "scan": lambda f: lambda x: jax.lax.scan(lambda x, _: (x, f(x)), x, length=1)[1][0],
    "remat": jax.checkpoint,
    "shard_map": in_shard_map,
}
LOGITS = np.array([0.5, 2, 1], np.float32)


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_a_discrete_draw_has_no_derivative(transform) -> None:
    def loss(logits):
        chosen = rjx.sample("categorical", KEY, logits=logits)
        counts = rjx.sample("poisson", KEY, 3, "f32", rate=logits)
        return logits[chosen] + (counts * logits).sum()

    expected = np.eye(3)[rj.categorical(KEY, logits=LOGITS)] + rj.poisson(KEY, 3, LOGITS)
    for derivative in (jax.grad, jax.jacfwd):
        assert (derivative(TRANSFORMS[transform](loss))(LOGITS) == expected).all()


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_a_continuous_draw_has_a_derivative_or_says_why_not(transform) -> None:
    def direct(x):
        return rjx.sample("normal", KEY, 3, mean=jax.lax.stop_gradient(x), std=x).sum()

    def dropout(x):
        return rjx.sample("x * bernoulli(0.5)", KEY, 3, x=[x[0], x[1], 1.0]).sum()

    def held_fixed(x):
        return (x * rjx.sample("normal", KEY, 3, std=jax.lax.stop_gradient(x))).sum()

    def chance(x):
        return rjx.sample("normal() * bernoulli(p)", KEY, 3, p=x / 9).sum()

    wrap = TRANSFORMS[transform]
    for derivative in (jax.grad, jax.jacfwd):
        assert_same(derivative(wrap(direct))(LOGITS), rj.normal(KEY, 3))
        assert (derivative(wrap(dropout))(LOGITS) == rj.bernoulli(KEY, 3) * [1, 1, 0]).all()
        with pytest.raises(ValueError, match="p is being differentiated.*stop_gradient"):
            derivative(wrap(chance))(LOGITS)
    assert_same(jax.grad(wrap(held_fixed))(LOGITS), rj.normal(KEY, 3, std=LOGITS))


WIDE_CALLS = [
    ("bernoulli", {"p": np.array([1 - 1e-9, 1e-50, 0.5, 0.1])}),
    ("normal() + (t - 1.7e9)", {"t": 1.7e9 + np.arange(4.0)}),
    ("normal() + (t - 1.7e9)", {"t": [1_700_000_001, 2**40, 3, 4], "dtype": "f32"}),
    ("normal() + (t - 1.7e9)", {"t": np.array(1.7e9 + 1, ">f8")}),
    ("uniform", {"index": np.arange(8)[::2] << 40}),
    ("uniform", {"index": [2**32, 2**33, 0, 2**59]}),
    ("uniform", {"index": [-1, 2**63, 2**63 + 1, 2**60]}),
    ("uniform", {"index": 2**64 - 1}),
    ("quantiles", {"values": [0.1, 0.2, 0.3, 1e9 + 0.7]}),
]


@pytest.mark.parametrize(("spec", "params"), WIDE_CALLS)
def test_host_arrays_keep_64_bits_without_x64(spec, params) -> None:
    def draw(words):
        return rjx.sample(spec, words, 4, **params)

    expected = rj.sample(spec, WORDS, (4, 4), **params)
    assert_same(draw(KEYS[0]), expected[0])
    sharded = jax.jit(jax.vmap(draw), out_shardings=NamedSharding(mesh_of(), P("x", "y")))
    assert_same(sharded(WORDS), expected)


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_64_bits_survive_transformations(transform) -> None:
    ids = np.arange(3) << 40
    loss = TRANSFORMS[transform](lambda x: (x * rjx.sample("normal", KEY, 3, index=ids)).sum())
    assert_same(jax.grad(loss)(LOGITS), rj.normal(KEY, index=ids))


def test_a_negative_id_is_the_same_in_any_width() -> None:
    expected = rj.normal(KEY, index=np.array([2**64 - 1, 2**64 - 2**31], np.uint64))
    assert_same(rjx.sample("normal", KEY, index=jnp.array([-1, -(2**31)], np.int32)), expected)


def sharded_over(*spec):
    return functools.partial(jax.jit, out_shardings=NamedSharding(mesh_of(), P(*spec)))


@pytest.mark.parametrize(
    ("spec", "name", "others"),
    [
        ("quantiles", "values", {}),
        ("histogram", "weights", {"edges": [0, 1, 2, 3, 5, 8, 13]}),
        ("mixture(w, [normal(), 1, 2, 3, 4, 5])", "w", {}),
    ],
)
def test_lists_reach_each_device_and_each_row_whole(spec, name, others) -> None:
    def draw(words, entries):
        return rjx.sample(spec, words, 6, **{name: entries}, **others)

    # As long as the output, so that a list could pass for a broadcast array.
    lists = np.array([[0, 1, 2, 30, 40, 50], [1, 1, 2, 3, 5, 8]], np.float32)
    expected = np.array([rj.sample(spec, WORDS, (4, 6), **{name: x}, **others) for x in lists])
    assert_same(draw(KEYS[0], lists[0].tolist()), expected[0, 0])
    cut = jax.device_put(lists[0], NamedSharding(mesh_of(), P("x")))
    assert_same(sharded_over("x")(draw)(WORDS[0], cut), expected[0, 0])
    batched = jax.vmap(jax.vmap(draw, (0, None)), (None, 0))
    assert_same(sharded_over("x", None, "y")(batched)(WORDS, lists), expected)
    batched = jax.vmap(jax.vmap(draw, (None, 0)), (0, None))
    assert_same(batched(WORDS, lists), expected.swapaxes(0, 1))


@pytest.mark.parametrize(
    ("spec", "params", "shape"),
    [
        ("poisson", {"rate": np.arange(6, dtype=np.float32).reshape(2, 3)}, (2, 3)),
        ("categorical", {"logits": np.eye(3, 5, dtype=np.float32)}, (3,)),
        ("permutation", {"n": 5}, (5,)),
    ],
)
def test_the_shape_follows_from_the_arguments(spec, params, shape) -> None:
    traced = {name: value for name, value in params.items() if np.ndim(value)}
    values = jax.jit(lambda arrays: rjx.sample(spec, KEY, **params | arrays))(traced)
    assert_same(values, rj.sample(spec, KEY, shape, "i32", **params))


def test_a_sharded_permutation_with_an_index_keeps_its_length() -> None:
    draw = sharded_over("x")(lambda index: rjx.sample("permutation", KEY, index=index))
    assert_same(draw(np.arange(6)), rj.permutation(KEY, 6, dtype="i32"))


@pytest.mark.parametrize(
    ("spec", "params"), [("normal", {"mean": np.arange(6.0)}), ("dirichlet", {"alpha": [2] * 6})]
)
def test_each_key_of_a_batch_fills_its_own_part(spec, params) -> None:
    def draw(keys):
        return rjx.sample(spec, keys, (len(keys), 3, 6), **params)

    ids = [7, -7, 2**63, 0]
    keys = KEY.fold_in(ids)
    expected = np.array([rj.sample(spec, KEY.fold_in(each), (3, 6), **params) for each in ids])
    assert_same(draw(native(keys)), expected)
    values, shapes = run_without_collectives(sharded_over("x", None, "y")(draw), keys)
    assert_same(values, expected)
    assert shapes == {"2,3,3"}
    assert_same(jax.vmap(draw)(keys.reshape(2, 2, 4)), expected.reshape(2, 2, 3, 6))
    assert_same(rjx.sample("normal", keys), [rj.normal(KEY.fold_in(each)) for each in ids])


@pytest.mark.parametrize("spec", [(), ("x",)])
def test_an_invalid_element_fails_the_xla_call(spec) -> None:
    draw = sharded_over(*spec)(lambda rate: rjx.sample("poisson", KEY, rate=rate))
    rates = np.array([1, 2, 3, -1.5], np.float32)
    with pytest.raises(jax.errors.JaxRuntimeError, match="rate is -1.5.*element 3"):
        draw(rates).block_until_ready()
    assert_same(draw(abs(rates)), rj.poisson(KEY, rate=abs(rates), dtype="i32"))


def test_a_result_beyond_32_bits_fails_without_x64() -> None:
    assert rj.zipf(KEY, 100, 1.01).max() >= 2**31
    with pytest.raises(jax.errors.JaxRuntimeError, match="i32"):
        rjx.sample("zipf", KEY, 100, alpha=1.01).block_until_ready()


def test_padding_is_never_taken_for_an_element() -> None:
    uneven = NamedSharding(mesh_of(), P(("x", "y")))

    # The zeros that XLA pads uneven shards with are invalid here.
    def draw(alpha):
        values = rjx.sample("gamma", KEY, alpha=jax.lax.with_sharding_constraint(alpha, uneven))
        return jax.lax.with_sharding_constraint(values, uneven)

    alphas = np.arange(1, 22, dtype=np.float32).reshape(3, 7)
    expected = [rj.gamma(KEY, alpha=row) for row in alphas]
    assert_same(jax.jit(draw)(alphas[0]), expected[0])
    assert_same(jax.jit(jax.vmap(draw))(alphas), expected)
    assert_same(jax.lax.map(draw, alphas, batch_size=2), expected)


def test_the_default_dtype_is_not_judged_by_a_traced_parameter() -> None:
    draw = jax.jit(lambda std: rjx.sample("normal", KEY, 4, mean=1.7e9, std=std))
    assert_same(draw(10**6), rj.normal(KEY, 4, 1.7e9, 1e6))


def test_numbers_and_dtypes_arrive_whole() -> None:
    calls: list[tuple[str, dict[str, Any]]] = [
        ("truncated_normal", {"mean": -0.1, "std": np.float32(1e-3), "low": -np.inf, "high": 0}),
        ("integers", {"low": 2**64 - 3, "high": 2**64 - 1, "dtype": "u64"}),
        ("integers", {"low": -(2**63), "high": 5 - 2**63}),
        ("bernoulli", {"p": True}),
        ("normal", {"std": 1e-40, "engine": "taus_lcg"}),
        ("normal", {"dtype": jnp.bfloat16, "global_shape": 2**50, "start": 2**40}),
    ]
    with jax.enable_x64():
        for spec, arguments in calls:
            assert_same(rjx.sample(spec, KEY, 9, **arguments), rj.sample(spec, KEY, 9, **arguments))
    assert rjx.sample("normal", KEY, (0, 2)).shape == (0, 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"std": -1}, "std is -1"),
        ({"std": np.ones(3)}, "broadcast"),
        ({"dtype": "f64"}, "jax_enable_x64"),
        ({"spec": "f64(normal())"}, "jax_enable_x64"),
        ({"mean": np.ma.masked_equal([1.0, 2, -99, 4], -99)}, "mean has masked elements"),
        ({"key": rj.Generator(0)}, "key is a Generator.*next_key"),
        ({"key": np.zeros(2, np.uint32)}, "four uint32"),
        ({"key": WORDS[:3]}, r"key is a batch of shape \(3,\)"),
        ({"spec": "integers", "low": 0, "high": 2**40}, "jax_enable_x64"),
        ({"mean": np.full(4, 1.7e9), "std": 10}, "f64"),
        ({"spec": "dirichlet", "alpha": np.ones(4), "index": [7]}, r"key.fold_in\(ids\)"),
        ({"out_sharding": "x"}, "NamedSharding"),
        ({"threads": 2}, "threads"),
        ({"start": 2}, "global_shape"),
    ],
)
def test_bad_calls_fail_while_tracing(change: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        jax.eval_shape(lambda: rjx.sample(**{"spec": "normal", "key": KEY, "shape": 4, **change}))


def test_jax_arrays_are_read_but_never_written() -> None:
    ones = jnp.ones(4)
    assert_same(rj.normal(KEY, 4, std=ones), rj.normal(KEY, 4))
    with pytest.raises(ValueError, match="mutable"):
        rj.fill(ones, "normal", KEY)


def test_threefry_is_jaxs() -> None:
    shapes = [(), (8, 1), (8, 12), (12,)]
    inputs = [rj.bits(key, shape) for key, shape in zip(KEYS, shapes, strict=True)]
    expected = threefry2x32_p.bind(*np.broadcast_arrays(*inputs))
    assert_same(rjx.threefry2x32(*inputs), expected)
    assert_same(jax.vmap(rjx.threefry2x32, (None, 0, 0, None))(*inputs), expected)
    scanned = jax.lax.map(
        lambda row: rjx.threefry2x32(inputs[0], row[0], row[1], inputs[3]), inputs[1:3]
    )
    assert_same(scanned, expected)
    inputs[2] = jax.device_put(inputs[2], NamedSharding(mesh_of(), P("x", "y")))
    values, blocks = run_without_collectives(jax.jit(rjx.threefry2x32), *inputs)
    assert_same(values, expected)
    assert blocks == {"4,6"}
    with pytest.raises(ValueError, match="x1 has dtype int32"):
        rjx.threefry2x32(0, 0, 0, jnp.arange(3))
    with pytest.raises(ValueError, match="x1 has dtype uint64"):
        rjx.threefry2x32(0, 0, 0, np.array([2**40], np.uint64))


def test_native_keys_follow_randjits() -> None:
    with jax.enable_x64():
        key, ours = jax.random.key(2**40 + 3, impl=rjx.native_prng), rj.key(2**40 + 3)
        children = jax.random.key_data(jax.random.split(key, (2, 3)))
        assert_same(children.reshape(6, 4), [child.words() for child in ours.split(6)])
        assert_same(jax.random.key_data(jax.random.fold_in(key, 7)), ours.fold_in(7).words())
        for dtype in (np.uint8, np.uint16, np.uint32, np.uint64):
            assert_same(jax.random.bits(key, (3, 5), dtype), rj.bits(ours, (3, 5), dtype=dtype))


@pytest.mark.parametrize("flat", [False, True])
def test_pallas_keys_follow_the_stream(flat: bool) -> None:
    key = jax.random.key(5, impl=rjx.flat_pallas_philox_prng if flat else rjx.pallas_philox_prng)
    stream = compat.pallas_philox(flat_index=flat)
    words = stream.key(5)
    assert_same(jax.random.key_data(jax.random.split(key, 3)), stream.split(words, 3))
    assert_same(jax.random.key_data(jax.random.fold_in(key, 9)), stream.fold_in(words, 9))
    assert_same(jax.random.bits(key, (2, 300, 7)), stream.bits(words, (2, 300, 7)))
    assert_same_as_jax(jax.random.normal(key, (4, 5)), stream.normal(words, (4, 5)))
    assert len(np.unique(jax.random.bits(key, (1, 2, 6)))) == (12 if flat else 8)


@pytest.mark.parametrize(
    "impl", [rjx.native_prng, rjx.pallas_philox_prng], ids=["native", "pallas"]
)
@pytest.mark.parametrize(
    ("draw", "mean", "std"),
    [
        (lambda key, n: jax.random.uniform(key, (n,), jnp.float16), 0.5, 12**-0.5),
        (lambda key, n: jax.random.gamma(key, 2.0, (n,)), 2, 2**0.5),
        (lambda key, n: jax.random.binomial(key, 100, 0.3, (n,)), 30, 21**0.5),
        (lambda key, n: jax.random.permutation(key, 2 * n)[:n] / n, 1, 3**-0.5),
    ],
)
def test_jax_random_runs(impl: Any, draw: Callable[..., Any], mean: float, std: float) -> None:
    values = np.asarray(draw(jax.random.key(1, impl=impl), 2500), float)
    assert values.mean() == pytest.approx(mean, abs=4 * std / 50)
    assert values.std() == pytest.approx(std, rel=0.1)


@pytest.mark.parametrize(
    "stage",
    [
        jax.jit,
        lambda f: jax.jit(jax.grad(f)),
        lambda f: lambda x: jax.lax.fori_loop(0, 2, lambda _, y: f(y), x),
    ],
)
def test_a_generator_is_refused_where_its_key_would_be_recorded(stage) -> None:
    generator = rj.Generator(1)

    def noisy(x):
        return x * rjx.sample("normal", generator.next_key(), ())

    with pytest.raises(ValueError, match="every run would get the same draws"):
        stage(noisy)(1.0)
    assert generator.calls == 0
    assert jax.grad(noisy)(1.0) != jax.grad(noisy)(1.0)


def test_a_traced_mean_that_f32_cannot_resolve_fails() -> None:
    draw = jax.jit(lambda mean: rjx.sample("normal", KEY, 4, mean=mean, std=10))
    assert np.unique(draw(17)).size == 4
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="f64"):
        draw(1_700_000_000).block_until_ready()
