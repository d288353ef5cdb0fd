"""`randjit.numpy`, `choice` and `shuffled`, with SciPy as the judge of laws."""

import copy
import inspect
import itertools
import json
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pandas as pd
import pytest
import randjit as rj
import randjit.numpy as rjn
import xxhash
from helpers import ROOT, assert_names_are_as_recorded, assert_same
from scipy import stats
from scipy.stats import qmc

KEY = rj.key(18)
STORED = ROOT / "tests" / "vectors" / "stored"
METHODS = [n for n in dir(np.random.Generator) if not n.startswith("_") and n != "bit_generator"]
LAWS = {
    "beta": ((2, 5), stats.beta(2, 5)),
    "binomial": ((100, 0.3), stats.binom(100, 0.3)),
    "chisquare": ((3,), stats.chi2(3)),
    "exponential": ((2,), stats.expon(0, 2)),
    "f": ((5, 10), stats.f(5, 10)),
    "gamma": ((2.5, 2), stats.gamma(2.5, 0, 2)),
    "geometric": ((0.2,), stats.geom(0.2)),
    "gumbel": ((1, 2), stats.gumbel_r(1, 2)),
    "hypergeometric": ((60, 140, 50), stats.hypergeom(200, 60, 50)),
    "integers": ((-3, 40), stats.randint(-3, 40)),
    "laplace": ((1, 2), stats.laplace(1, 2)),
    "logistic": ((1, 2), stats.logistic(1, 2)),
    "lognormal": ((1, 0.5), stats.lognorm(0.5, 0, np.e)),
    "logseries": ((0.6,), stats.logser(0.6)),
    "negative_binomial": ((5, 0.3), stats.nbinom(5, 0.3)),
    "noncentral_chisquare": ((3, 2), stats.ncx2(3, 2)),
    "noncentral_f": ((5, 10, 2), stats.ncf(5, 10, 2)),
    "normal": ((1, 2), stats.norm(1, 2)),
    "pareto": ((3,), stats.lomax(3)),
    "poisson": ((30,), stats.poisson(30)),
    "power": ((3,), stats.powerlaw(3)),
    "random": ((), stats.uniform()),
    "rayleigh": ((2,), stats.rayleigh(0, 2)),
    "standard_cauchy": ((), stats.cauchy()),
    "standard_exponential": ((), stats.expon()),
    "standard_gamma": ((0.4,), stats.gamma(0.4)),
    "standard_normal": ((), stats.norm()),
    "standard_t": ((4,), stats.t(4)),
    "triangular": ((0, 1, 4), stats.triang(0.25, 0, 4)),
    "uniform": ((-1, 3), stats.uniform(-1, 4)),
    "vonmises": ((0, 2), stats.vonmises(2)),
    "wald": ((2, 8), stats.invgauss(0.25, 0, 8)),
    "weibull": ((1.5,), stats.weibull_min(1.5)),
    "zipf": ((2.5,), stats.zipf(2.5)),
}
WEIGHTS = np.arange(1, 101) / 5050
GRID = np.arange(6000).reshape(4, 1500)


def shuffle(rng):
    rng.shuffle(items := list(range(100)))
    return items


OTHERS = {
    "bytes": lambda rng: list(rng.bytes(99)),
    "choice": lambda rng: [
        rng.choice(100, 50, again, p) for again in (True, False) for p in (None, WEIGHTS)
    ],
    "dirichlet": lambda rng: rng.dirichlet([1, 2, 0.5], 20),
    "multinomial": lambda rng: rng.multinomial([50, 9], [0.2, 0.3, 0.1], (9, 2)),
    "multivariate_hypergeometric": lambda rng: rng.multivariate_hypergeometric([30, 5, 60], 40, 20),
    "multivariate_normal": lambda rng: rng.multivariate_normal([1, 2], [[2, 1], [1, 2]], 20),
    "permutation": lambda rng: rng.permutation(100),
    "permuted": lambda rng: [rng.permuted(GRID, axis=axis) for axis in (None, 0, 1)],
    "shuffle": shuffle,
    "spawn": lambda rng: [child.random(9) for child in rng.spawn(2)],
}


def digests():
    calls = {name: lambda rng, n=name: getattr(rng, n)(*LAWS[n][0], size=200) for name in LAWS}
    calls |= OTHERS | {"raw": lambda rng: rng.bit_generator.random_raw(3000)}
    return {
        name: xxhash.xxh3_64_hexdigest(np.array(call(rjn.default_rng(42))).tobytes())
        for name, call in calls.items()
    }


def test_every_method_is_ours_with_numpys_signature():
    assert sorted([*LAWS, *OTHERS]) == METHODS and len(METHODS) == 44
    for name in METHODS:
        ours, theirs = (inspect.signature(getattr(g.default_rng(), name)) for g in (rjn, np.random))
        assert name in vars(rjn.Generator)
        assert [p.replace(annotation=p.empty) for p in ours.parameters.values()] == [
            *theirs.parameters.values()
        ]
    assert_names_are_as_recorded(rjn)


def test_the_values_are_frozen():
    assert digests() == json.loads((ROOT / "tests/vectors/numpy_digests.json").read_text())


@pytest.mark.parametrize("name", LAWS)
def test_a_method_follows_numpys_law_however_it_is_called(name):
    params, law = LAWS[name]

    def draw(*given, size=None, module=rjn):
        return getattr(module.default_rng(7), name)(*given, size=size)

    values = draw(*params, size=100_000)
    points = np.quantile(values, np.linspace(0.005, 0.995, 50), method="nearest")
    assert (
        abs(np.searchsorted(np.sort(values), points, "right") / 1e5 - law.cdf(points)).max() < 0.007
    )
    assert values.dtype == draw(*params, size=1, module=np.random).dtype
    assert type(draw(*params)) is type(draw(*params, module=np.random))
    assert draw(*params) == values[0] == draw(*map(np.array, params))
    assert_same(draw(*params, size=(4, 5)).ravel(), values[:20])
    assert_same(draw(*([x] * 70 for x in params), size=70), values[:70])


def test_missing_and_infinite_parameters_give_what_numpy_gives():
    values = rjn.default_rng(1).normal([0, np.nan, np.inf, 0, 5], [1, 1, 1, np.inf, 2])
    assert np.isnan(values[1]) and values[2] == np.inf and np.isinf(values[3])
    assert_same(values[[0, 4]], rjn.default_rng(1).normal([0, 0, 0, 0, 5], [1, 1, 1, 1, 2])[[0, 4]])
    assert np.isnan(rjn.default_rng(1).gamma(pd.Series([1.0, None]))).tolist() == [False, True]


def test_a_failed_call_names_its_argument_and_draws_nothing():
    rng = rjn.default_rng(1)
    before = rng.bit_generator.state
    for call, message in (
        (lambda: rng.normal(0, [1, -2]), r"scale\[1\] is -2.0; it must be at least 0"),
        (lambda: rng.uniform(2, 1), "low must be at most high"),
        (lambda: rng.choice(3, 2, False, [1, 0, 0]), "1 items a chance"),
        (lambda: rng.integers(300, dtype="u1"), "high is 300"),
        (lambda: rjn.default_rng(engine="fast"), "engine"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    assert rng.bit_generator.state == before


def test_seeds_and_engines():
    first = rjn.default_rng(2**200 + 5).random()
    assert first == rjn.default_rng(np.random.SeedSequence(2**200 + 5)).random()
    seeds = [
        None,
        None,
        0,
        1,
        [1, 2],
        np.arange(9),
        KEY,
        np.random.PCG64(1),
        np.random.RandomState(1),
    ]
    assert len({rjn.default_rng(seed).random() for seed in seeds}) == len(seeds)
    rng = rjn.default_rng(3, engine="philox4x32_10")
    assert rjn.default_rng(rng) is rng is np.random.default_rng(rng)
    assert rng.spawn(1)[0].bit_generator.state["engine"] == "philox4x32_10"
    key = rj.Key.from_words(np.random.SeedSequence(3).generate_state(4))
    assert_same(rng.normal(size=9), rj.normal(key, 9, dtype="f64"))
    assert_same(
        rjn.default_rng(3).random(99), rj.uniform(key, 99, dtype="f64", engine="philox_sfc32")
    )


def following(rng):
    return [
        rng.random(),
        *rng.bit_generator.random_raw(1500)[::500].tolist(),
        rng.spawn(1)[0].random(),
    ]


def test_state_pickles_and_copies_continue():
    rng = rjn.default_rng(5)
    following(rng)
    state = json.loads(json.dumps(rng.bit_generator.state))
    copies = pickle.loads(pickle.dumps(rng)), copy.deepcopy(rng)
    expected = following(rng)
    assert [following(each) for each in copies] == [expected] * 2
    rng.bit_generator.state = state
    assert following(rng)[:-1] == expected[:-1]
    for change, message in (({"version": 2}, "version 2"), ({"state": {}}, "lacks 'key'")):
        with pytest.raises(ValueError, match=message):
            rng.bit_generator.state = state | change


def test_what_was_stored_continues():
    expected = json.loads((STORED / "following.json").read_text())["numpy_generator"]
    assert following(pickle.loads((STORED / "numpy_generator.pickle").read_bytes())) == expected
    rng = rjn.default_rng()
    rng.bit_generator.state = json.loads((STORED / "numpy_generator.json").read_text())
    assert following(rng)[:-1] == expected[:-1]


def test_threads_share_out_the_calls():
    rng, alone = rjn.default_rng(1), rjn.default_rng(1)
    with ThreadPoolExecutor(4) as pool:
        drawn = list(pool.map(lambda n: rng.normal(size=n)[0], [3, 5000] * 200))
    assert sorted(drawn) == sorted(alone.normal() for _ in drawn)


INHERITED = rjn.default_rng(9)


def draw_inherited(barrier, results):
    words = INHERITED.bit_generator.random_raw(3).tolist()
    try:
        results.put((words, INHERITED.random()))
    except ValueError as error:
        results.put((words, str(error)))
    barrier.wait()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_never_repeat_each_other():
    context = multiprocessing.get_context("fork")
    INHERITED.bit_generator.random_raw()
    barrier, results = context.Barrier(3), context.Queue()
    children, found = [], []
    for _ in range(2):
        children.append(context.Process(target=draw_inherited, args=(barrier, results)))
        children[-1].start()
        found.append(results.get(timeout=60))
    barrier.wait()
    assert found[0][1] == rjn.default_rng(9).random() and "spawn" in found[1][1]
    assert len({*found[0][0], *found[1][0], *INHERITED.bit_generator.random_raw(3).tolist()}) == 9
    rng = rjn.default_rng(1)
    with context.Pool(1) as pool:
        assert len(set(pool.map(rjn.Generator.random, rng.spawn(3)))) == 3
        with pytest.raises(ValueError, match="sent to another process"):
            pool.map(rjn.Generator.random, [rng, rng], chunksize=1)


def test_scipy_and_pandas_take_it():
    assert_same(
        stats.norm.rvs(size=5, random_state=rjn.default_rng(1)), rjn.default_rng(1).normal(size=5)
    )
    rng = rjn.default_rng(2)
    data = rng.normal(3, 1, 400)
    assert stats.bootstrap((data,), np.mean, rng=rng).standard_error == pytest.approx(
        0.05, rel=0.15
    )
    assert stats.wishart(4, np.eye(2)).rvs(2000, rng).mean(0) == pytest.approx(
        4 * np.eye(2), abs=0.3
    )
    for engine in (qmc.Sobol, qmc.LatinHypercube, qmc.Halton):
        points = engine(3, rng=rjn.default_rng(1)).random(64)
        assert qmc.discrepancy(points) < 0.005
        assert_same(engine(3, rng=rjn.default_rng(1)).random(64), points)
    frame = pd.DataFrame({"w": [0, 1, 2, 0, 1.5] * 20})
    assert sorted(frame.sample(frac=1, random_state=rng).index) == list(range(100))
    assert frame.sample(15, weights="w", random_state=rng)["w"].all()


def test_numba_draws_through_the_capsule():
    @numba.njit
    def draw(rng, count):
        return np.array([rng.normal() + rng.integers(0, 1) for _ in range(count)])

    rng = rjn.default_rng(4)
    values = np.concatenate([draw(rng, 10_000), draw(rng, 10_000)])
    assert stats.kstest(values, "norm").pvalue > 1e-3 and len(set(values)) == len(values)
    assert_same(draw(rjn.default_rng(4), 20_000), values)


def test_choice_without_replacement_has_the_law_of_drawing_in_turn():
    weights, generator = [5, 0, 3, 1, 1], rj.Generator(KEY)
    pairs = [pair for pair in itertools.permutations([0, 2, 3, 4], 2)]
    drawn = [tuple(rj.choice(generator, 5, 2, weights, False)) for _ in range(4000)]
    chances = [weights[a] / 10 * weights[b] / (10 - weights[a]) for a, b in pairs]
    assert (
        stats.chisquare([drawn.count(pair) for pair in pairs], 4000 * np.array(chances)).pvalue
        > 1e-3
    )


@pytest.mark.parametrize("p", [None, np.geomspace(1e-300, 1e8, 3000), np.full(3000, 5e-324)])
def test_a_shorter_choice_starts_a_longer_one(p):
    whole = rj.choice(KEY, 3000, 3000, p, replace=False)
    assert sorted(whole) == list(range(3000))
    assert_same(rj.choice(KEY, 3000, (4, 25), p, replace=False).ravel(), whole[:100])


@pytest.mark.parametrize("a", [10**18, 2**63, range(-(2**62), 2**62, 3)])
def test_a_few_items_of_a_huge_range(a):
    items = a if isinstance(a, range) else range(a)
    for replace in (True, False):
        chosen = rj.choice(KEY, a, 1000, replace=replace).tolist()
        assert len(set(chosen)) == 1000 and all(item in items for item in chosen)
        shares = [(item - items.start) / (items.stop - items.start) for item in chosen]
        assert stats.kstest(shares, "uniform").pvalue > 1e-3


def test_choice_and_shuffled_take_any_array():
    assert rj.choice(KEY, ["a", "b"], p=[0, 7]) == "b"
    assert rj.choice(KEY, GRID, (2, 3)).shape == (2, 3, 1500)
    assert_same(rj.shuffled(KEY, GRID, -1), GRID[:, rj.permutation(KEY, 1500)])
    assert rj.shuffled(KEY, []).shape == (0,)
    for p in ([1, -1], [0, 0], [1, np.nan], [1, np.inf], [1]):
        for replace in (True, False):
            with pytest.raises(ValueError, match=r"^p |weights"):
                rj.choice(KEY, 2, 1, p, replace)


@pytest.mark.parametrize("length", [3, 1025])
def test_permuted_shuffles_each_row_alone(length):
    rows = rjn.default_rng(1).permuted(np.tile(np.arange(length), (3000, 1)), axis=1)
    assert (np.sort(rows) == np.arange(length)).all()
    assert stats.chisquare(np.bincount(rows[:, 0] * 3 // length)).pvalue > 1e-3


def test_a_long_shuffle_is_the_permutation():
    items = np.arange(300_000).reshape(-1, 3)[:, ::2]
    expected = rjn.default_rng(1).permutation(items)
    rjn.default_rng(1).shuffle(items)
    assert_same(items, expected)
