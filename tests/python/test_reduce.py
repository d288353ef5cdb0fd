"""Reductions against NumPy on the same samples, and estimates against closed forms."""

import math

import numpy as np
import pytest
import randjit as rj
from helpers import assert_same
from scipy import stats
from scipy.stats import qmc

KEY = rj.key(5)
OPS = ("sum", "mean", "var", "min", "max", "argmin", "argmax")
CALL = "max(s0 * exp(r - vol**2 / 2 + vol * normal()) - strike, 0) * exp(-r)"
MARKET = {"s0": 100, "r": 0.05, "vol": 0.2}
GEOMETRIC_ASIAN = """
x = 0; total = 0
for t in range(steps) {
  x += (r - vol**2 / 2) / steps + vol / sqrt(steps) * normal()
  total += x
}
max(s0 * exp(total / steps) - 100, 0) * exp(-r)
"""


def lognormal_call(mu, sigma, strike):
    d = (mu - np.log(strike)) / sigma
    forward = np.exp(mu + sigma**2 / 2)
    return np.exp(-0.05) * (forward * stats.norm.cdf(d + sigma) - strike * stats.norm.cdf(d))


def black_scholes(strike):
    return lognormal_call(np.log(100) + 0.03, 0.2, strike)


def assert_like_numpy(op, spec, shape, axis=None, dtype=None, key=KEY, **arguments):
    samples = rj.sample(spec, key, shape, dtype, **arguments)
    reduced = rj.reduce(op, spec, key, shape, axis, dtype, **arguments)
    if op in ("mean", "var") or (op == "sum" and samples.dtype.kind == "f"):
        expected = getattr(np, op)(samples.astype(np.longdouble), axis).astype(np.float64)
        np.testing.assert_allclose(reduced, expected, rtol=1e-11, atol=1e-11, strict=True)
    else:
        assert_same(np.asarray(reduced), np.asarray(getattr(np, op)(samples, axis)))


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize(
    ("spec", "dtype"), [("normal", "f32"), ("poisson(3)", "i16"), ("bernoulli(0.1)", "bool")]
)
def test_reductions_are_numpys(op, spec, dtype):
    for shape, axis in ((1, None), (70_001, 0), ((5, 300, 3), 1), ((9, 128), -1), ((70, 1), 1)):
        assert_like_numpy(op, spec, shape, axis, dtype)


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize(
    ("spec", "arguments"),
    [
        ("gamma", {"alpha": np.linspace(0.5, 3, 12), "scale": np.arange(1, 201)[:, None]}),
        ("normal", {"global_shape": (2**30, 2**20), "start": (2**29, 3)}),
        ("normal", {"index": np.arange(2400).reshape(200, 12) * -(2**50)}),
        ("normal", {"key": KEY.fold_in(np.arange(200))}),
        ("normal", {"engine": "philox_sfc32"}),
        ("categorical", {"weights": np.arange(1, 37).reshape(12, 3)}),
        ("permutation", {}),
        ("dirichlet", {"alpha": np.arange(1, 13), "key": KEY.fold_in(np.arange(200))}),
        ("for t in range(12) { x += normal(); yield x }", {"x": np.arange(200)[:, None]}),
    ],
)
def test_every_kind_of_fill_can_be_reduced(spec, arguments, axis):
    assert_like_numpy("sum", spec, (200, 12), axis, **arguments)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_rows_that_need_several_blocks(axis):
    assert_like_numpy("argmax", "sobol", (150_001, 7), axis)


def test_a_sum_is_the_documented_tree_on_any_threads():
    count = 64 * 65_536 + 1000
    samples = np.zeros(64 * 2**17)
    samples[:count] = rj.normal(KEY, count)
    level = np.cumsum(samples.reshape(-1, 64), axis=1)[:, -1]
    while level.size > 1:
        level = level[::2] + level[1::2]
    for options in ({"threads": 1}, {"threads": 3}, {}):
        assert rj.reduce("sum", "normal", KEY, count, **options) == level[0]


def test_variance_is_stable_far_from_zero():
    spread = rj.reduce("var", "normal(1e9, 1)", KEY, 10**6, dtype="f64")
    assert spread == pytest.approx(np.var(rj.normal(KEY, 10**6, 1e9, dtype="f64") - 1e9), rel=1e-8)


def test_sums_of_integers_are_exact():
    for dtype in ("u64", "i64"):
        samples = rj.bits(KEY, (3, 1000), dtype=dtype).astype(object)
        assert rj.reduce("sum", "bits", KEY, (3, 1000), dtype=dtype) == samples.sum()
        assert (
            rj.reduce("sum", "bits", KEY, (3, 1000), 1, dtype).tolist() == samples.sum(1).tolist()
        )


def test_nan_and_empty_shapes_are_as_in_numpy():
    for op in OPS[3:]:
        assert_like_numpy(op, "sqrt(normal(3))", (4, 1500), 1)
    assert math.isnan(rj.reduce("var", "sqrt(normal())", KEY, 100))
    assert_same(rj.reduce("sum", "normal", KEY, (3, 0), 1), np.zeros(3))
    assert rj.reduce("max", "normal", KEY, (0, 3), 1).shape == (0,)


def test_an_invalid_element_fails_the_call_and_keeps_the_generator():
    std = np.where(np.arange(5000) == 4321, -1, 1)
    generator = rj.Generator(1)
    for call in (
        lambda: rj.reduce("mean", "normal", generator, (2, 5000), 1, std=std),
        lambda: rj.estimate("normal", generator, 5000, std=std),
        lambda: rj.count("normal", generator, 5000, [0, 1], std=std),
    ):
        with pytest.raises(ValueError, match="std is -1.*element 4321"):
            call()
    assert_same(rj.normal(generator, 3), rj.normal(rj.Generator(1), 3))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: rj.reduce("meen", "normal", KEY, 3), "did you mean mean"),
        (lambda: rj.reduce("sum", "normal", KEY, 3, axis=1), "axis is 1"),
        (lambda: rj.reduce("min", "normal", KEY, 0), "no samples"),
        (lambda: rj.count("normal", KEY, 3, 10), "edges has shape"),
        (lambda: rj.count("normal", KEY, 3, [1, 0]), r"edges\[1\] is 0"),
        (lambda: rj.estimate("normal", KEY, 1), "n is 1"),
        (lambda: rj.estimate("normal", KEY, 10, mean=[1, 2]), r"x\[:, None\]"),
        (lambda: rj.estimate("sobol", KEY, 10), "gives rows"),
        (lambda: rj.estimate("gamma(2) + 1", KEY, 64, True), "gamma has no inverse CDF"),
        (lambda: rj.estimate(GEOMETRIC_ASIAN, KEY, 64, True, steps=3668, **MARKET), "3667"),
        (lambda: rj.sobol(KEY, (2, 3668)), "at most 3667"),
        (lambda: rj.sobol(KEY, (2, 1), global_shape=(2**33, 1), start=(2**32 - 1, 0)), r"2\^32"),
    ],
)
def test_mistakes_are_named(call, reason):
    with pytest.raises(ValueError, match=reason):
        call()


@pytest.mark.parametrize(
    ("spec", "edges"),
    [
        ("normal", np.linspace(-2, 2, 101)),
        ("poisson(4)", [0, 1, 1, 2, 5, 8]),
        ("log(normal())", [-np.inf, 0, np.inf]),
    ],
)
def test_counts_are_numpys(spec, edges):
    samples = rj.sample(spec, KEY, 100_003)
    assert_same(rj.count(spec, KEY, 100_003, edges), np.histogram(samples, edges)[0])


def test_several_results_are_reduced_together():
    samples = rj.sample("x = normal(); x, x > 1", KEY, 5000)
    assert rj.reduce("max", "x = normal(); x, x > 1", KEY, 5000) == (samples[0].max(), True)
    counts = rj.count("x = normal(); x, x > 1", KEY, 5000, [0, 0.5, 1])
    assert counts[1].tolist() == [(~samples[1]).sum(), samples[1].sum()]


def test_an_estimate_is_scipys_mean_and_error():
    samples = rj.sample(CALL, KEY, 10_000, "f64", strike=100, **MARKET)
    estimate = rj.estimate(CALL, KEY, 1e4, strike=100, **MARKET)
    assert estimate == pytest.approx((samples.mean(), stats.sem(samples)), rel=1e-12)


@pytest.mark.parametrize("quasi", [False, True])
def test_options_have_their_closed_forms(quasi):
    strikes = np.array([80.0, 100, 130])
    calls = rj.estimate(CALL, KEY, 2**18, quasi, strike=strikes[:, None], **MARKET)
    assert (np.abs(calls.mean - black_scholes(strikes)) < 4 * calls.sem).all()
    steps = 16
    mu = np.log(100) + 0.03 * (steps + 1) / (2 * steps)
    sigma = 0.2 * np.sqrt((steps + 1) * (2 * steps + 1) / 6) / steps
    asian = rj.estimate(GEOMETRIC_ASIAN, KEY, 2**18, quasi, steps=steps, **MARKET)
    assert abs(asian.mean - lognormal_call(mu, sigma, 100)) < 4 * asian.sem
    assert asian.sem < (0.002 if quasi else 0.02)


@pytest.mark.parametrize("quasi", [False, True])
def test_the_error_covers_the_truth_as_often_as_it_should(quasi):
    text = "exp(normal() / 2) * uniform()"
    estimates = np.array([rj.estimate(text, key, 2048, quasi) for key in KEY.split(600)])
    scores = (estimates[:, 0] - np.exp(1 / 8) / 2) / estimates[:, 1]
    covered = np.abs(scores) < stats.t(15 if quasi else 2047).ppf(0.975)
    assert 0.92 < covered.mean() < 0.98


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        ("uniform(1, 3)", stats.uniform(1, 2)),
        ("normal()", stats.norm()),
        ("lognormal()", stats.lognorm(1)),
        ("truncated_normal(0, 1, -1, 2)", stats.truncnorm(-1, 2)),
        ("exponential()", stats.expon()),
        ("cauchy()", stats.cauchy()),
        ("laplace()", stats.laplace()),
        ("logistic()", stats.logistic()),
        ("gumbel()", stats.gumbel_r()),
        ("weibull(1.5)", stats.weibull_min(1.5)),
        ("pareto(3)", stats.pareto(3)),
        ("rayleigh()", stats.rayleigh()),
        ("triangular(0, 1, 4)", stats.triang(0.25, 0, 4)),
        ("bernoulli(0.3)", stats.bernoulli(0.3)),
        ("integers(0, 7)", stats.randint(0, 7)),
        ("geometric(0.3)", stats.geom(0.3)),
        ("categorical([1, 2, 4])", stats.rv_discrete(values=([0, 1, 2], np.array([1, 2, 4]) / 7))),
        ("quantiles([0, 1, 2])", stats.uniform(0, 2)),
    ],
)
def test_each_inverse_cdf_gains_from_sobol_points(draw, law):
    text = f"tanh({draw} / 2)"
    plain, quasi = (rj.estimate(text, KEY, 2**17, each) for each in (False, True))
    assert quasi.sem < plain.sem / 20
    assert abs(quasi.mean - law.expect(lambda x: np.tanh(x / 2))) < 5 * quasi.sem + 1e-7


def test_unscrambled_points_are_scipys():
    assert_same(
        rj.sobol(KEY, (64, 3667), scramble=False), qmc.Sobol(3667, scramble=False).random(64)
    )
    far = qmc.Sobol(40, scramble=False, bits=32)
    far.fast_forward(2**20 + 5)
    window = {"global_shape": (2**32, 40), "start": (2**20 + 5, 7)}
    assert_same(rj.sobol(KEY, (59, 30), scramble=False, **window), far.random(59)[:, 7:37])


def test_scrambled_points_are_a_net_and_each_is_uniform():
    points = rj.sobol(KEY, (1024, 20))
    assert (np.sort(np.floor(points * 1024), axis=0) == np.arange(1024)[:, None]).all()
    assert (np.histogram2d(*points[:, :2].T, (32, 32), [[0, 1], [0, 1]])[0] == 1).all()
    assert_same(rj.sobol(KEY, (100, 3)), points[:100, :3])
    by_key = rj.sobol(KEY.fold_in(np.arange(5000)), (5000, 2, 2))
    assert stats.kstest(by_key[:, 1, 1], "uniform").pvalue > 1e-3
    assert abs(np.corrcoef(by_key[:, 0].T)[0, 1]) < 0.05
