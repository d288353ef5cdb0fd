"""An invalid element that reaches an output fails the call, and one that does not is no fault."""

import numpy as np
import pytest
import randjit as rj
from helpers import assert_same
from randjit import compat

KEY = rj.key(42)
NAN = float("nan")


@pytest.mark.parametrize(
    ("spec", "params", "message"),
    [
        ("bernoulli", {"p": [0.4, 1.2, NAN]}, r"p is 1\.2; it must be in \[0, 1\].*element 1$"),
        ("bernoulli", {"p": np.float32([0.4, 1.2])}, r"p is 1\.2;"),
        ("poisson", {"rate": [1, -1e-17, NAN, 3]}, "rate is -1e-17.*element 1"),
        ("normal", {"std": [[1, 1, 1], [1, 1, -2]]}, r"std is -2.*element 5, at \[1, 2\]"),
        ("binomial", {"n": [3, 2.5], "p": 0.5}, r"n is 2\.5; it must be a whole number"),
        ("uniform", {"low": [0, 5], "high": [1, 4]}, "low is 5, high is 4.*element 1"),
        ("gamma", {"alpha": [1, -1], "index": [2**63, 7]}, "alpha is -1.*element 1"),
        ("1 + normal(0, sigma)", {"sigma": [1, -3]}, r"std \(sigma\) is -3.*element 1"),
        ("categorical", {"logits": [2, NAN, 0.5]}, r"logits\[1\] is nan"),
        ("categorical", {"weights": [[1, 1], [1, -1]]}, r"weights\[1, 1\] is -1"),
        ("categorical", {"weights": [[1, 1], [0, 0]]}, r"weights\[1\] gives no class a chance"),
        ("categorical", {"logits": [-np.inf, -np.inf]}, "logits gives no class a chance"),
        ("dirichlet", {"alpha": [0, 0]}, "alpha is all zeros"),
        ("multinomial", {"n": [[3], [-1]], "weights": [1, 2]}, "n is -1.*element 2"),
        ("multivariate_normal", {"mean": [0, NAN], "cov": np.eye(2)}, "mean is nan.*component 1"),
        ("multivariate_normal", {"mean": 0, "cov": [[1, 2], [2, 1]]}, "cov is not positive semi"),
        ("multivariate_normal", {"mean": 0, "cov": [[1, 0.5], [0, 1]]}, "cov .* must be symmetric"),
        ("multivariate_normal", {"mean": 0, "cov": np.diag([1, -0.1])}, r"cov has -0\.1 at \[1, 1"),
        ("normal", {"mean": np.ma.array([1.0, 9.0], mask=[0, 1])}, "mean has masked elements"),
    ],
)
def test_a_bad_element_is_named(spec, params, message):
    with pytest.raises(ValueError, match=message):
        rj.sample(spec, KEY, **params)


@pytest.mark.parametrize(
    ("spec", "dtype", "message"),
    [
        ("propose(x=normal(), accept=x > 4)", None, "max_attempts is 10000"),
        ("propose(x=normal(), accept=x > 0, max_attempts=1)", None, "max_attempts is 1,"),
        ("propose(x=gamma(normal()), accept=x > 1)", None, "alpha is -"),
        ("poisson(120)", "i8", r"a result is 1[2-9]\d; it must fit the dtype, i8"),
        ("1000 + poisson(3)", "i8", r"a result is 100\d"),
        ("poisson(3) - 2", "u32", "a result is -[12]"),
        ("geometric(0.01)", "u8", "must fit the dtype, u8"),
        ("geometric(5e-10)", "i32", "must fit the dtype, i32"),
        ("negative_binomial(1, 1e-19)", None, r"beyond 9\.2e18"),
        ("zipf(1.2)", "i16", "must fit the dtype, i16"),
        ("floor(cauchy(0, 1e8))", "i32", "must fit the dtype, i32"),
        ("int(log(normal()))", None, "nan is cast to i64"),
        ("6 // poisson(1)", None, "divided by zero"),
        ("uniform(0, 1e5)", "f16", "high is 100000, dtype is f16"),
        ("triangular(0, 1, 1e5)", "f16", "high is 100000, dtype is f16"),
        ("truncated_normal(0, 5e4, 0, 1e6)", "f16", "must fit the dtype, f16"),
    ],
)
def test_a_draw_that_cannot_be_stored_fails(spec, dtype, message):
    with pytest.raises(ValueError, match=message):
        rj.sample(spec, KEY, 1000, dtype)


def test_the_first_bad_element_is_named_whatever_the_threads():
    std = np.ones(1 << 22, np.float32)
    std[[3_000_001, 3_000_002, 4_000_000]] = -1
    for threads in (1, 2):
        with pytest.raises(ValueError, match="element 3000001$"):
            rj.normal(KEY, std=std, threads=threads)


def test_a_window_names_the_element_of_the_whole():
    with pytest.raises(ValueError, match=r"element 21, at \[2, 1\]"):
        rj.normal(KEY, (1, 2), std=[1, -1], global_shape=(3, 10), start=(2, 0))


def test_what_reaches_no_output_is_no_fault():
    rate = np.array([2, -1, NAN, 3])
    kept = rj.sample("where(rate >= 0, poisson(rate), -1)", KEY, rate=rate)
    assert_same(kept, np.where(rate >= 0, rj.poisson(KEY, rate=[2, 1, 1, 3]), -1))
    assert np.isnan(rj.sample("x * bernoulli(q)", KEY, x=[1, NAN], q=0.5)[1])
    assert (rj.sample("i8(1000 + poisson(3))", KEY, 9) == 127).all()
    rejected = "propose(x=normal(), result=gamma(x), accept=x > 0)"
    assert (rj.sample(rejected, KEY, 1000) >= 0).all()
    assert_same(rj.normal(KEY, mean=np.ma.array([1.0, 9.0])), rj.normal(KEY, mean=[1.0, 9.0]))


@pytest.mark.parametrize("spec", ["normal(0, x)", "gamma(x)", "x + normal(0, s)"])
def test_a_failed_fill_in_place_loses_nothing(spec):
    x = np.linspace(1, 2, 10_000, dtype=np.float32)
    x[9000] = -1
    before, rng = x.copy(), rj.Generator(1)
    with pytest.raises(ValueError, match="element 9000"):
        rj.fill(x, spec, rng, x=x, **({"s": before} if "s)" in spec else {}))
    assert_same(x, before)
    assert rng.calls == 0


def test_a_foreign_stream_checks_its_arrays_as_it_does_numbers():
    with pytest.raises(ValueError, match="std is -1.*element 1"):
        compat.Stream("torch_cuda", seed=1, gpu="H100").sample("normal", 2, std=[1.0, -1.0])
