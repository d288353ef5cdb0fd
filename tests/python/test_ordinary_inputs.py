"""Inputs that people give without having read anything, and the results that they expect."""

import array

import numpy as np
import pytest
import randjit as rj
import scipy.stats
from helpers import assert_same

KEY = rj.key(42)
HASHES = np.random.default_rng(1).integers(0, 2**64, 100_000, np.uint64)


@pytest.mark.parametrize("engine", rj.engines())
def test_every_64_bit_id_has_a_draw_of_its_own(engine):
    # Ids that differ only in their top four bits.
    ids = (HASHES[:4000, None] >> np.uint64(4)) | (np.arange(16, dtype=np.uint64) << np.uint64(60))
    words = rj.bits(KEY, index=ids, dtype="u64", engine=engine)
    assert len(np.unique(words)) == ids.size
    assert scipy.stats.kstest(words.ravel() / 2**64, "uniform").pvalue > 1e-3
    assert_same(rj.bits(KEY, index=ids.view(np.int64), dtype="u64", engine=engine), words)


def test_hashed_ids_follow_the_law():
    assert abs(rj.bernoulli(KEY, p=0.5, index=HASHES).mean() - 0.5) < 0.006
    gammas = rj.gamma(KEY, alpha=1.1, index=HASHES)
    assert scipy.stats.kstest(gammas, "gamma", (1.1,)).pvalue > 1e-3
    assert abs(rj.categorical(KEY, weights=[1, 3], index=HASHES).mean() - 0.75) < 0.006


def test_a_negative_id_is_its_twos_complement():
    expected = rj.normal(KEY, index=np.uint64([2**64 - 1, 2**63 + 5]))
    assert_same(rj.normal(KEY, index=[-1, 2**63 + 5]), expected)
    assert rj.normal(KEY, index=np.int8([-1])) == expected[0]
    assert KEY.fold_in(-1) == KEY.fold_in(2**64 - 1)


@pytest.mark.parametrize(
    "ids", [HASHES[:300].reshape(20, 15).T, np.int8([-1, 5]), [2**64 - 1, -2], range(3), []]
)
def test_fold_in_gives_a_key_for_each_id(ids):
    words = KEY.fold_in(ids)
    expected = [KEY.fold_in(int(each)).words() for each in np.asarray(ids, object).flat]
    assert_same(words, np.array(expected, np.uint32).reshape(*np.shape(ids), 4))


def test_each_entity_gets_several_draws():
    ids = HASHES[:5]
    keys = KEY.fold_in(ids)
    assert_same(rj.normal(keys, (5, 3)), np.stack([rj.normal(KEY.fold_in(i), 3) for i in ids]))
    shares = rj.dirichlet(keys, alpha=np.ones(3))
    assert_same(shares[4], rj.dirichlet(KEY.fold_in(ids[4]), alpha=np.ones(3)))
    with pytest.raises(ValueError, match=r"key\.fold_in\(ids\)"):
        rj.dirichlet(KEY, (5, 3), np.ones(3), index=ids[:, None])
    with pytest.raises(ValueError, match="must be integers"):
        KEY.fold_in(np.ones(3))


def posterior(length, solve):
    def kernel(a, b):
        return np.exp(-0.5 * (a[:, None] - b) ** 2 / length**2)

    seen, wanted = np.linspace(0, 1, 16), np.linspace(0, 1, 60)
    cross = kernel(seen, wanted)
    return kernel(wanted, wanted) - cross.T @ solve(kernel(seen, seen) + 1e-6 * np.eye(16), cross)


@pytest.mark.parametrize(
    "cov",
    [
        *(posterior(length, np.linalg.solve) for length in (0.05, 0.1, 0.3, 1)),
        *(posterior(length, lambda a, b: np.linalg.inv(a) @ b) for length in (0.05, 0.1)),
        np.diag([4, 1, -1e-17]),
    ],
)
def test_a_covariance_may_carry_rounding_errors(cov):
    draws = rj.multivariate_normal(KEY, (20_000, len(cov)), 0, cov, dtype="f64")
    assert np.abs(draws.T @ draws / len(draws) - cov).max() < 0.05 * cov.max()


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("uniform(3, 3)", 3),
        ("uniform(0.7, 0.7)", 0.7),
        ("triangular(0.7, 0.7, 0.7)", 0.7),
        ("truncated_normal(0, 1, 0.1, 0.1)", 0.1),
        ("gamma(0)", 0),
        ("chi_square(0)", 0),
        ("beta(0, 2)", 0),
        ("beta(2, 0)", 1),
        ("negative_binomial(0, 0.01)", 0),
        ("pareto(inf, 2)", 2),
        ("weibull(inf, 2)", 2),
        ("inverse_gaussian(2, inf)", 2),
    ],
)
def test_a_law_that_narrows_to_a_point_gives_it(spec, expected):
    for dtype in (np.float32, np.float16):
        assert_same(rj.sample(spec, KEY, 100, dtype), np.full(100, expected, dtype))


def test_other_limits():
    assert rj.uniform(KEY, low=[0, 3], high=[1, 3])[1] == 3
    assert rj.integers(KEY, 0, 0, 0).shape == (0,)
    compound = rj.sample("gamma(poisson(1.5), 2)", KEY, 100_000)
    assert abs((compound == 0).mean() - np.exp(-1.5)) < 0.005 and abs(compound.mean() - 3) < 0.05
    assert scipy.stats.kstest(rj.student_t(KEY, 50_000, np.inf), "norm").pvalue > 1e-3
    assert scipy.stats.kstest(3 * rj.fisher_f(KEY, 50_000, 3, np.inf), "chi2", (3,)).pvalue > 1e-3


@pytest.mark.parametrize(
    ("spec", "params", "shape"),
    [
        ("poisson", {"rate": np.ones((2, 3))}, (2, 3)),
        ("normal", {"mean": np.ones((4, 1)), "std": [1, 2]}, (4, 2)),
        ("a + normal()", {"a": [1, 2, 3]}, (3,)),
        ("categorical", {"logits": np.ones((4, 7))}, (4,)),
        ("categorical", {"logits": np.ones(7)}, ()),
        ("permutation", {"n": 5}, (5,)),
        ("multinomial", {"n": [[3], [4]], "weights": [1, 2, 3]}, (2, 3)),
        ("multivariate_normal", {"mean": np.zeros((6, 2)), "cov": np.eye(2)}, (6, 2)),
        ("quantiles", {"values": [0, 1, 3]}, ()),
    ],
)
def test_the_shape_follows_from_the_parameters(spec, params, shape):
    assert_same(rj.sample(spec, KEY, **params), rj.sample(spec, KEY, shape, **params))
    assert rj.prepare(spec, **params).shape == shape


@pytest.mark.parametrize(
    ("spec", "low", "high"),
    [
        ("uniform(low, high)", 1600000050, 1600001050),
        ("truncated_normal(0, 0.001, low, high)", 0.7, 1),
        ("truncated_normal(0, 0.001, low, high)", -1, -0.7),
        ("triangular(low, high, high)", 1600000050, 1600001000),
        ("min(pareto(1e9, low), high)", 0.7, 1),
        ("histogram([1600000050, 1600001050], [1]) + 0 * low * high", 1600000050, 1600001050),
    ],
)
def test_no_value_lies_outside_the_bounds_as_given(spec, low, high):
    for given in (low, np.full(10_000, float(low))):
        values = rj.sample(spec, KEY, 10_000, "f32", low=given, high=high).astype(np.float64)
        assert low <= values.min() and values.max() <= high


@pytest.mark.parametrize(
    ("spec", "params"),
    [
        ("normal", {"mean": 1.7e9, "std": 10}),
        ("laplace", {"loc": 1.7e9 + np.arange(100.0)}),
        ("uniform", {"low": 1.7e9, "high": 1.7e9 + 60}),
        ("multivariate_normal", {"mean": [1.7e9, 0], "cov": np.eye(2)}),
        ("t + 10 * normal()", {"t": 1.7e9}),
        ("t + exponential(3)", {"t": 1.7e9}),
        ("t + integers(0, 50)", {"t": 1_750_000_000_000_000_001}),
        ("where(bernoulli(0.2), 0, ids)", {"ids": HASHES[:9]}),
    ],
)
def test_a_default_dtype_that_would_lose_the_spread_is_refused(spec, params):
    with pytest.raises(ValueError, match="no dtype is given.*f64"):
        rj.sample(spec, KEY, **params)
    assert rj.sample(spec, KEY, dtype="f64", **params).dtype == np.float64


def test_elements_that_are_all_but_certain_keep_the_default_dtype():
    assert rj.normal(KEY, mean=[1, 1], std=[1, 1e-12]).dtype == np.float32
    assert rj.normal(KEY, mean=1.7e9, std=0) == np.float32(1.7e9)


def position_of_a_zero_uniform():
    """Where an f32 uniform is exactly 0, as one in 2^24 is."""
    return np.flatnonzero(rj.bits(KEY, 1 << 26) < 256)


@pytest.mark.parametrize("draw", ["uniform()", "f64(uniform())", "1 - (1 - uniform())"])
def test_a_uniform_is_compared_at_full_resolution(draw):
    # Within its lowest step, a uniform is below 2^-24 t with probability t.
    steps = np.linspace(0, 1, 1001)[:, None]
    fires = rj.sample(f"{draw} < t", KEY, t=steps * 2**-24, index=position_of_a_zero_uniform())
    thresholds = steps[fires.argmax(axis=0), 0]
    assert not fires[1].any() and fires[-1].all() and len(set(thresholds)) == fires.shape[1] > 1
    assert not rj.sample(f"{draw} < 1e-12", KEY, 1 << 26).any()


def test_comparisons_and_small_ranges_agree_with_the_uniform_that_is_seen():
    u = rj.uniform(KEY, 100_000)
    assert_same(rj.sample("uniform() < 0.3", KEY, u.size), u < 0.3)
    assert_same(rj.sample("int(uniform() * 1000)", KEY, u.size), (u * 1000).astype(np.int64))


@pytest.mark.parametrize(
    "spec",
    [
        "int(uniform() * 1e9)",
        "floor(uniform(0, 1e9)) + 1",
        "int(1.6e9 + 1024 * uniform())",
        "int(normal(0, 1e9))",
        "round(exponential() * 1e12)",
    ],
)
def test_a_wide_draw_reaches_every_integer(spec):
    values = rj.sample(spec, KEY, 100_000, "i64")
    assert scipy.stats.chisquare(np.bincount(values % 64, minlength=64)).pvalue > 1e-3


@pytest.mark.parametrize("t", [1_750_000_000_000_000_001, 1_750_000_000_000_000_000])
def test_long_integers_stay_exact(t):
    ids = t + np.arange(1000)
    dropped, offsets = rj.bernoulli(KEY, 1000, 0.2), rj.integers(KEY, 1000, 0, 50)
    for given in (t, ids):
        options = {"key": KEY, "shape": 1000, "dtype": "i64", "t": given}
        assert_same(
            rj.sample("where(bernoulli(0.2), 0, t)", **options), np.where(dropped, 0, given)
        )
        assert_same(rj.sample("t + integers(0, 50)", **options), given + offsets)
        assert_same(rj.sample("integers(t, t + 50)", **options), given + offsets)
        assert_same(rj.sample("(t + integers(0, 50)) % 7", **options), (given + offsets) % 7)
    seconds = rj.sample("s * 10**9 + integers(0, 50)", KEY, 1000, "i64", s=1_750_000_001)
    assert_same(seconds, 1_750_000_001 * 10**9 + offsets)
    assert rj.sample("ids == t", KEY, ids=ids, t=t + 1).sum() == 1
    kept = rj.sample("where(bernoulli(0.2), 0, ids)", KEY, dtype="u64", ids=HASHES[:1000])
    assert_same(kept, np.where(dropped, 0, HASHES[:1000]))
    with pytest.raises(ValueError, match=r"a result is \d+\.5; it must be a whole number"):
        rj.sample("x + poisson(3)", KEY, dtype="i64", x=[1, 0.5])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("z = normal()\n+ 100", "line break ends the value of"),
        ("z = normal(); y = 2 * z\n  - z", "line break ends the value of"),
        ("normal(0, 10^2)", r"write a power as \*\*"),
        ("poisson(3)^2", r"write a power as \*\*"),
        ("3 * 2^poisson(3)", r"write a power as \*\*"),
    ],
)
def test_a_text_that_does_not_mean_what_it_looks_like_is_refused(spec, message):
    with pytest.raises(ValueError, match=message):
        rj.sample(spec, KEY, 3)


def test_signs_and_exclusive_or_that_are_plain_still_work():
    assert_same(rj.sample("z = normal()\n-z", KEY, 9), -rj.normal(KEY, 9))
    assert_same(rj.sample("bits() ^ 0x2 ^ 255", KEY, 9, "u32"), rj.bits(KEY, 9) ^ np.uint32(253))


def test_any_writable_memory_can_be_filled():
    expected = rj.normal(KEY, 4, mean=[1, 2, 3, 4])
    table = np.float32([[1, 0], [2, 0], [3, 0], [4, 0]])
    assert_same(rj.fill(table[:, 1], "normal", KEY, mean=table[:, 0]), expected)
    halves = np.float32([[1, 2, 0, 0], [3, 4, 0, 0]])
    assert_same(rj.fill(halves[:, 2:], "normal", KEY, mean=halves[:, :2]).ravel(), expected)
    packed = np.zeros(4, "u1, f4")["f1"]
    for out in (array.array("f", bytes(16)), np.zeros(4, ">f4"), packed):
        for mean in (array.array("d", [1, 2, 3, 4]), np.array([1, 2, 3, 4], ">f8")):
            assert list(rj.fill(out, "normal", KEY, mean=mean)) == list(expected)
    with pytest.raises(ValueError, match="shares memory"):
        rj.fill(halves[:, 1:3], "normal", KEY, mean=halves[:, :2])


@pytest.mark.parametrize(
    "draw",
    [
        lambda rows: rj.normal(KEY, (rows, 100), mean=np.ones((rows, 1))),
        lambda rows: rj.gamma(KEY, (rows, 8), alpha=np.ones((rows, 1))),
        lambda rows: rj.normal(KEY.fold_in(np.arange(rows)), (rows, 100)),
        lambda rows: rj.categorical(KEY, logits=np.ones((rows, 9))),
        lambda rows: rj.dirichlet(KEY, alpha=np.ones((rows, 9))),
        lambda rows: rj.permutation(KEY, (rows, 10)),
        lambda rows: rj.permutation(KEY, (rows, 100)),
    ],
)
def test_a_smaller_batch_compiles_nothing(draw):
    whole = draw(48)
    compiled = rj.compile_count()
    for rows in (7, 1):
        assert_same(draw(rows), whole[:rows])
    assert rj.compile_count() == compiled
