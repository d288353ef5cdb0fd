"""`grad NAME:`, against SciPy's CDFs and finite differences."""

import numpy as np
import pytest
import randjit as rj
from scipy import special, stats

KEY = rj.key(23)


def truncated(mean, std, low, high):
    return stats.truncnorm((low - mean) / std, (high - mean) / std, mean, std)


LAWS = {
    "uniform": (lambda a, b: stats.uniform(a, b - a), [(-1, 3)]),
    "normal": (stats.norm, [(1, 2)]),
    "cauchy": (stats.cauchy, [(1, 2)]),
    "laplace": (stats.laplace, [(1, 2)]),
    "logistic": (stats.logistic, [(1, 2)]),
    "gumbel": (stats.gumbel_r, [(1, 2)]),
    "exponential": (lambda s: stats.expon(0, s), [(2,)]),
    "rayleigh": (lambda s: stats.rayleigh(0, s), [(2,)]),
    "lognormal": (lambda m, s: stats.lognorm(s, 0, np.exp(m)), [(0.5, 0.7)]),
    "weibull": (lambda k, s: stats.weibull_min(k, 0, s), [(1.5, 2)]),
    "pareto": (lambda a, s: stats.pareto(a, 0, s), [(3, 2)]),
    "power": (stats.powerlaw, [(2.5,)]),
    "triangular": (lambda a, c, b: stats.triang((c - a) / (b - a), a, b - a), [(-1, 0.5, 3)]),
    "gamma": (lambda a, s: stats.gamma(a, 0, s), [(0.05, 2), (1, 1), (2.5, 2), (9e3, 1), (2e4, 1)]),
    "log_gamma": (stats.loggamma, [(0.02,), (3,)]),
    "chi_square": (stats.chi2, [(3,)]),
    "beta": (stats.beta, [(2, 5), (0.3, 0.7), (1, 1), (900, 2), (5e4, 8e4), (2e5, 3e5), (2, 1e8)]),
    "student_t": (stats.t, [(0.8,), (5,), (300,)]),
    "fisher_f": (stats.f, [(5, 10), (0.7, 3)]),
    "inverse_gaussian": (lambda m, lam: stats.invgauss(m / lam, 0, lam), [(1.5, 2)]),
    "truncated_normal": (
        truncated,
        [(0.5, 2, -1, 3), (0, 1, 8, 9), (1, 0.5, -20, -19), (0, 1, -3, 0.2)],
    ),
}
FAMILIES = {entry.name: entry for entry in rj.distributions()}


def draw(spec, dtype="f64", shape=300, **params):
    return rj.sample(spec, KEY, shape, dtype, **params)


@pytest.mark.parametrize("family", LAWS)
def test_a_draw_moves_so_that_its_cdf_stays(family):
    law, cases = LAWS[family]
    names = [parameter.name for parameter in FAMILIES[family].parameters]
    for case in cases:
        params = dict(zip(names, case, strict=True))
        x = draw(family, **params)
        is_low = law(*case).cdf(x) < 0.5
        for n, name in enumerate(names):
            step = np.eye(len(case))[n] * 1e-6 * (abs(case[n]) or 1)
            up, down = law(*(case + step)), law(*(case - step))
            rise = np.where(is_low, up.cdf(x) - down.cdf(x), down.sf(x) - up.sf(x)) / (2 * step[n])
            expected = -rise / law(*case).pdf(x)
            slopes = draw(f"grad {name}: {family}", **params)
            np.testing.assert_allclose(
                slopes, expected, 2e-4, 2e-5 * abs(expected).mean() + 1e-9, err_msg=f"{name} {case}"
            )


def test_only_the_documented_families_have_no_derivative():
    continuous = {name for name, entry in FAMILIES.items() if entry.dtype in ("f32", "f64")}
    vectors = {"dirichlet", "multivariate_normal", "sobol"}
    assert continuous - set(LAWS) - vectors == {
        "von_mises",
        "noncentral_chi_square",
        "noncentral_f",
    }
    assert (draw("grad mean: von_mises", mean=1, kappa=2) == 1).all()


@pytest.mark.parametrize(
    ("spec", "params"),
    [
        ("grad alpha: gamma", {"alpha": [0, 1e-30, 1e-3, 1e30]}),
        ("grad beta: beta", {"alpha": [1e-3, 0, 1e10, 2], "beta": [1e-3, 1, 1e-3, 1e20]}),
        ("grad df: student_t", {"df": [0.5, 1e5, 1e30, np.inf]}),
        ("grad std: truncated_normal", {"std": [0, 1e-3, 1, 1e20], "low": 1, "high": np.inf}),
        ("grad low: truncated_normal", {"low": [-np.inf, 2, 2 - 1e-6, -1e30], "high": 2}),
        ("grad scale: laplace", {"scale": [0, 0, 1, 1], "loc": 1e10}),
    ],
)
def test_extreme_parameters_have_finite_derivatives(spec, params):
    assert np.isfinite(draw(spec, "f32", (2000, 4), **params)).all()


def test_an_f32_derivative_belongs_to_the_f32_draw():
    x = draw("gamma", "f32", alpha=2.5).astype("f8")
    rise = (special.gammainc(2.5 + 1e-6, x) - special.gammainc(2.5 - 1e-6, x)) / 2e-6
    np.testing.assert_allclose(
        draw("grad alpha: gamma", "f32", alpha=2.5), -rise / stats.gamma(2.5).pdf(x), 1e-5
    )


UNARY = """abs square sqrt log log2 log1p exp exp2 expm1 tanh sigmoid sin cos tan sinpi cospi tanpi
atan erf erfc erfinv erfcinv lgamma"""
EXPRESSIONS = [
    *(f"{name}(a * uniform(0.1, 0.7))" for name in UNARY.split()),
    "lgamma(-a * uniform(0.3, 0.9)) + atan2(a, normal()) + atan2(normal(), a)"
    " + copysign(a, normal())",
    "z = uniform(1, 2); z ** a + a ** z + pow(a, a) + a ** 2 + fma(a, z, a) - a / z + z / a"
    " + (5 * z) % a",
    "z = normal(); min(z, a) + 2 * max(a, z) + clamp(z, -a, 3 * a) + where(z > 0, a * z, -a)"
    " + floor(9 * a)",
    "normal(normal(a, 2 * a), exp(a)) * bernoulli(0.5) + f64(+a)",
    "mixture([1, 2, 3, 4, 5], [normal(a), normal(2 * a), normal(0, a), normal(1), normal(a, a)])",
    "s = 1; total = 0; for t in range(9) { total += s; s *= exp(a * normal()) }; max(total - 5, 0)",
    "x = a; for i in range(3) { for j in range(2) { x = sin(x) + normal(0, a) } }; x",
    "x = 0; for t in range(300) { x += a * normal(); yield x }",
]


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_an_expression_has_its_difference_quotient(text):
    up, down = (draw(text, a=0.6 + step) for step in (1e-6, -1e-6))
    np.testing.assert_allclose(draw(f"grad a: {text}", a=0.6), (up - down) / 2e-6, 1e-5, 1e-6)


def test_the_delta_of_a_call_option():
    payoff = "grad s: max(s * exp(0.2 * normal() - 0.02) - 100, 0)"
    delta = rj.estimate(payoff, KEY, 2**20, s=100)
    assert abs(delta.mean - stats.norm.cdf(0.1)) < 4 * delta.sem


@pytest.mark.parametrize(
    ("text", "value", "message"),
    [
        ("grad a: poisson(a)", 2, "poisson has no derivative in its parameter rate"),
        ("grad a: normal() * bernoulli(a / 4)", 2, "bernoulli has no derivative"),
        ("grad a: von_mises(0, a)", 2, "no derivative in its parameter kappa"),
        ("grad a: propose(x=normal(), accept=x > a)", 2, "propose has no derivative"),
        ("grad a: a[integers(0, 2)]", [1, 2], "table or a list"),
        ("grad a: dirichlet(a)", [1, 2], "element by element"),
        ("grad b: normal(a)", 2, "to differentiate in"),
    ],
)
def test_what_has_no_derivative_says_so(text, value, message):
    with pytest.raises(ValueError, match=message):
        draw(text, shape=2, a=value)
