"""Gradients and tokens in JAX, and randjit inside its machinery, on four CPU devices."""

import os
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import randjit as rj
import randjit.jax as rjx
from helpers import assert_same, run_python
from jax import NamedSharding, P
from jax.sharding import AxisType
from scipy import stats

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)

KEY = rj.key(42)
WORDS = KEY.fold_in(np.arange(8))
NATIVE = jax.random.key(42, impl=rjx.native_prng)


def test_the_gradient_of_a_gamma_is_jaxs_own():
    def draw(alpha):
        return rjx.sample("gamma", KEY, alpha=alpha)

    alpha = jnp.tile(jnp.array([0.3, 1, 2.5, 40]), 100)
    expected = jax.lax.random_gamma_grad(alpha, draw(alpha))
    np.testing.assert_allclose(jax.jit(jax.grad(lambda a: draw(a).sum()))(alpha), expected, 1e-4)
    with pytest.raises(ValueError, match="no second derivative"):
        jax.grad(jax.grad(draw))(2.0)


def test_vector_draws_have_their_moments_gradients():
    def shares(alpha):
        return rjx.sample("dirichlet", KEY, (50_000, 3), alpha=alpha).mean(0)

    def product(mean, cov):
        return (
            rjx.sample("multivariate_normal", KEY, (200_000, 2), mean=mean, cov=cov).prod(1).mean()
        )

    alpha, cov = jnp.array([0.4, 2, 5]), jnp.array([[2, 0.5], [0.5, 1]])
    np.testing.assert_allclose(
        jax.jacrev(shares)(alpha), jax.jacrev(lambda a: a / a.sum())(alpha), 0.03
    )
    np.testing.assert_allclose(jax.grad(product)(jnp.array([1.0, -1]), cov), [-1, 1], atol=0.02)
    for mean in (3, np.array([1.0, -1])):
        np.testing.assert_allclose(jax.grad(product, 1)(mean, cov), [[0, 0.5], [0.5, 0]], atol=0.03)


def test_tokens_and_fp8_are_the_librarys():
    logits = rj.normal(KEY, (8, 999), dtype="bf16")
    top_p = np.linspace(0.1, 1, 8, dtype="f4")
    draw = jax.jit(lambda logits, keys, p: rjx.sample_logits(logits, keys, 0.7, 50, p))
    expected = rj.sample_logits(logits, KEY, 0.7, 50, top_p)
    assert (draw(logits, WORDS, top_p) == expected).all() and (
        draw(logits, NATIVE, top_p) == expected
    ).all()
    halves = jax.vmap(draw)(logits.reshape(2, 4, -1), WORDS.reshape(2, 4, 4), top_p.reshape(2, 4))
    assert (halves.ravel() == expected).all()
    with pytest.raises(ValueError, match="top_k is -1"):
        rjx.sample_logits(logits, KEY, top_k=-1)
    with pytest.raises((ValueError, jax.errors.JaxRuntimeError), match="holds a NaN"):
        rjx.sample_logits(logits * np.nan, KEY).block_until_ready()
    for dtype in (jnp.float8_e4m3fn, jnp.float8_e5m2):
        assert_same(rjx.sample("normal", KEY, 99, dtype), rj.normal(KEY, 99).astype(dtype))


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_a_vmap_over_sharded_keys_stays_sharded(kind):
    mesh = jax.make_mesh((2, 2), ("x", "y"), (kind, kind))

    def native(words):
        return jax.random.wrap_key_data(words, impl=rjx.native_prng)

    cases = [
        (lambda k: rjx.sample("normal", k, 6),) * 2,
        (
            lambda k: rjx.sample("normal", k, 6),
            lambda k: rjx.sample("normal", k, 6, out_sharding=P("y")),
        ),
        (lambda k: jax.random.bits(jax.random.split(native(k))[1], (6,)),) * 2,
        (lambda k: rjx.sample_logits(jnp.zeros((1, 99)), k),) * 2,
    ]
    if kind == AxisType.Auto:  # on explicit axes, JAX gives gamma the type of its parameter
        cases.append((lambda k: jax.random.gamma(native(k), 2.0, (6,)),) * 2)
    for draw, sharded in cases:
        expected = np.stack([draw(words) for words in WORDS])
        with jax.set_mesh(mesh):
            keys = jax.device_put(WORDS, P("x"))
            compiled = jax.jit(jax.vmap(sharded)).lower(keys).compile()
            result = compiled(keys)
        assert result.sharding.spec[0] == "x" and "all-gather" not in compiled.as_text()
        assert_same(result, expected)


CACHED = """
import jax, randjit as rj, randjit.jax as rjx
jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_compilation_cache_dir", {folder!r})
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
jax.monitoring.register_event_listener(lambda name, **_: print(name))
rows = jax.NamedSharding(jax.make_mesh((4,), ("x",), (jax.sharding.AxisType.Auto,)), jax.P("x"))
for std in (1, 2):
    draw = jax.jit(lambda key: rjx.sample("normal", key, (8, 6), std=std), out_shardings=rows)
    assert (jax.device_get(draw(rj.key(1).words())) == rj.normal(rj.key(1), (8, 6), std=std)).all()
"""


def test_another_process_finds_a_sharded_program_in_the_cache(tmp_path):
    first, second = (run_python(CACHED.format(folder=str(tmp_path))) for _ in range(2))
    assert (first.count("cache_hits"), first.count("cache_misses")) == (0, 2)
    assert (second.count("cache_hits"), second.count("cache_misses")) == (2, 0)


@pytest.mark.parametrize("is_given", [False, True])
def test_a_sharded_program_is_exported(is_given):
    mesh = jax.make_mesh((4,), ("x",), (AxisType.Auto,))
    rows, key = NamedSharding(mesh, P("x")), jax.device_put(KEY.words(), NamedSharding(mesh, P()))
    draw = jax.jit(
        lambda k: rjx.sample("normal", k, (8, 6), out_sharding=rows if is_given else None),
        out_shardings=rows,
    )
    exported = jax.export.deserialize(jax.export.export(draw)(key).serialize())
    assert_same(exported.call(key), rj.normal(KEY, (8, 6)))


@pytest.mark.parametrize("key", [NATIVE, jax.random.key(1)], ids=["native", "threefry"])
def test_jaxs_gamma_takes_a_sharding(key):
    whole = jax.random.gamma(key, 2.5, (8, 6))
    with jax.set_mesh(jax.make_mesh((4,), ("x",), (AxisType.Explicit,))):
        rows = jax.random.gamma(key, 2.5, (8, 6), out_sharding=P("x"))
    assert rows.sharding.spec[0] == "x"
    assert_same(rows, whole)


THREADS = """
import os
os.environ["RANDJIT_WAIT_FOR_COMPILER"] = "1"
import jax, randjit as rj, randjit.jax as rjx
def threads():
    names = [open(f"/proc/self/task/{task}/comm").read() for task in os.listdir("/proc/self/task")]
    return names.count(open("/proc/self/comm").read())  # XLA gives its own threads other names
draw = jax.jit(lambda key: rjx.sample("normal", key, 1 << 22)).lower(rj.key(1).words()).compile()
before = threads()
draw(rj.key(1).words()).block_until_ready()
in_jax = threads()
rj.normal(rj.key(1), 1 << 22, threads=2)
print(in_jax - before, threads() - in_jax)
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_call_uses_xlas_threads():
    assert run_python(THREADS).split() == ["0", "1"]


def test_native_keys_pickle():
    assert jax.random.bits(pickle.loads(pickle.dumps(NATIVE))) == rj.bits(KEY)


def test_jaxs_gamma_and_its_kin_on_native_keys():
    assert_same(jax.random.gamma(NATIVE, 2.5, (99,)), rj.gamma(KEY, 99, 2.5))
    assert (
        stats.kstest(jax.random.beta(NATIVE, 0.2, 3, (9999,)), stats.beta(0.2, 3).cdf).pvalue > 1e-3
    )
    shares = jax.random.dirichlet(NATIVE, jnp.array([1.0, 2, 3]), (9999,))
    assert stats.kstest(shares[:, 1], stats.beta(2, 4).cdf).pvalue > 1e-3
    np.testing.assert_array_equal(jax.random.gamma(NATIVE, jnp.array([0, jnp.nan])), [0, np.nan])
    assert jax.grad(lambda a: jax.random.gamma(NATIVE, a, (9999,)).mean())(2.0) == pytest.approx(
        1, abs=0.02
    )
    assert jax.random.gamma(jax.random.key(1), 2.5) != jax.random.gamma(jax.random.key(2), 2.5)
