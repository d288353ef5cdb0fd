"""Loops, paths, several results and tables in expressions."""

import signal

import numpy as np
import pytest
import randjit as rj
from helpers import assert_same
from scipy import stats

KEY = rj.key(17)
WALK = "x = x0\nfor t in range(n) { x += normal(); yield x }"


def philox(counter, key):
    """Philox4x32-10, from Salmon and others (2011)."""
    (a, b, c, d), (k0, k1) = counter, key
    for _ in range(10):
        first, second = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = (second >> 32) ^ b ^ k0, second % 2**32, (first >> 32) ^ d ^ k1, first % 2**32
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return a, b, c, d


def block(key, number):
    return philox((number % 2**32, number >> 32, key[2], key[3]), key[:2])


def child(key, tag, number):
    return block(block(key, 2**63 + tag), number)


def test_a_turns_draws_are_as_documented():
    root = tuple(map(int, KEY.words()))
    k = child(child(root, 10, 2**64 - 1), 8, 0)
    expected = [
        [block((*k[:2], k[2] ^ t // 4, k[3]), i)[t % 4] for t in range(9)] for i in range(3)
    ]
    assert rj.sample("for t in range(9) { yield bits() }", KEY, (3, 9), "u32").tolist() == expected


@pytest.mark.parametrize("length", [1, 19, 63, 64, 65, 130])
def test_a_short_window_of_philox_sfc32_is_part_of_the_whole(length):
    whole = rj.bits(KEY, 4400, engine="philox_sfc32")
    for start in (*range(130), 4090):
        words = rj.bits(KEY, length, engine="philox_sfc32", global_shape=4400, start=start)
        assert_same(words, whole[start : start + length])


def test_loops_without_draws_compute_as_python_does():
    text = """
    total = 0; last = -1
    for i in range(n) {
      for j in range(2, i + 2) { total = total + i * j; last = j }
      total -= 1
    }
    total, last
    """

    def python(n):
        pairs = [(i, j) for i in range(n) for j in range(2, i + 2)]
        return sum(i * j for i, j in pairs) - n, pairs[-1][1] if pairs else -1

    counts = np.arange(70)
    assert list(zip(*rj.sample(text, KEY, n=counts), strict=True)) == list(map(python, counts))


def test_variables_change_together_and_widen():
    fibonacci = "a = 0; b = 1\nfor t in range(90) { c = a + b; a = b; b = c }\na"
    assert rj.sample(fibonacci, KEY, 1)[0] == 2880067194370816120
    assert rj.sample("x = 1\nfor t in range(3) { x = x / 2 }\nx", KEY, 1)[0] == 0.125
    assert rj.sample("for t in range(3) { x *= 2 }\nx", KEY, 1, x=1.5)[0] == 12


def test_a_long_sum_of_f32_draws_does_not_stall():
    total = rj.sample("s = 2**24\nfor t in range(10**5) { s += uniform() }\ns", KEY, 4)
    assert np.allclose(total - 2**24, 50_000, rtol=0.01)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_paths_keep_their_values_whatever_the_shape(dtype):
    paths = rj.sample(WALK, KEY, (50, 21), dtype, x0=0, n=21)
    before = rj.compile_count()
    assert_same(rj.sample(WALK, KEY, (70, 5), dtype, x0=0, n=5)[:50], paths[:, :5])
    assert rj.compile_count() == before
    window = {"global_shape": (50, 21), "start": (7, 3)}
    text = WALK.replace("x0", "0")
    assert_same(rj.sample(text, KEY, (9, 11), dtype, n=21, **window), paths[7:16, 3:14])
    ends = rj.sample("x = 0\nfor t in range(21) { x += normal() }\nx", KEY, 50, dtype)
    assert_same(ends, paths[:, -1])


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        ("normal()", stats.norm()),
        ("uniform()", stats.uniform()),
        ("gamma(0.7)", stats.gamma(0.7)),
        ("propose(x=normal(), accept=x > 0.5)", stats.truncnorm(0.5, np.inf)),
    ],
)
def test_draws_are_fresh_in_each_turn_of_nested_loops(draw, law):
    text = f"for i in range(3) {{ for j in range(3) {{ yield {draw} }}; yield {draw} }}"
    paths = rj.sample(text, KEY, (20_000, 12))
    assert stats.kstest(paths.ravel(), law.cdf).pvalue > 1e-3
    assert np.abs(np.corrcoef(paths.T) - np.eye(12)).max() < 0.03
    assert np.abs(np.corrcoef(paths[1:].ravel(), paths[:-1].ravel())[0, 1]) < 0.01


def test_compound_poisson_moments():
    text = "s = 0\nfor j in range(poisson(3)) { s += gamma(2.5, 2) }\ns, (s - 15)**2"
    mean, variance = rj.estimate(text, KEY, 200_000)
    assert abs(mean.mean - 3 * 5) < 4 * mean.sem
    assert abs(variance.mean - 3 * (10 + 25)) < 4 * variance.sem


@pytest.mark.parametrize("call", [rj.sample, rj.estimate])
def test_ctrl_c_stops_a_loop_that_would_take_hours(call):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 1)
        with pytest.raises(KeyboardInterrupt):
            call("s = 0\nfor t in range(10**9) { s += normal() }\ns", KEY, 6400)
    finally:
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize(
    ("text", "arguments", "reason"),
    [
        ("x = 0\nfor t in range(n) { x += 1 }\nx", {"n": 2.5}, "count is 2.5"),
        ("x = 0\nfor t in range(n) { x += 1 }\nx", {"n": -1}, "count is -1"),
        ("x = 0\nfor t in range(n) { x += 1 }\nx", {"n": [1, 2, 10**10]}, "at most 1000000000"),
        ("x = 0\nfor a in range(10**5) { for b in range(10**5) { x += 1 } }\nx", {}, "around it"),
        ("for t in range(2) { x = t }\nx", {}, "only inside its loop"),
        ("x = 0\nfor t in range(2): x = t", {}, "braces"),
        ("x = 0\nfor t in range(2) { t = 1 }\nx", {}, "counts the loop's turns"),
        ("x = 1\nfor t in range(2) { x += normal(0, -t) }\nx", {}, "std is -"),
        ("for t in range(2) { yield t }", {}, "a path has 2 values"),
        ("for t in range(3) { yield t }\n1", {}, "nothing may follow"),
        ("yield 1", {}, "outside any loop"),
        ("(1, 2) + 1", {}, "several values"),
        ("v[i]", {"v": [1, 2], "i": [0, 1, 2]}, "index of v is 2"),
        ("v[-1]", {"v": [1, 2]}, "index of v is -1"),
        ("v[0.5]", {"v": [1, 2]}, "whole number"),
        ("v[0] + v", {"v": [1, 2, 3]}, "needs an index"),
        ("v[0]", {"v": np.eye(2)}, "2 axes"),
        ("v[0]", {"v": 1}, "0 axes"),
        ("v[i]", {"v": [], "i": [0]}, "empty"),
        ("categorical(w) + 1", {"w": [1, -1]}, r"weights\[1\] is -1"),
        ("quantiles(v)", {"v": [2, 1]}, r"values\[1\] is 1"),
    ],
)
def test_mistakes_are_named(text, arguments, reason):
    with pytest.raises(ValueError, match=reason):
        rj.sample(text, KEY, 3, **arguments)


def test_the_words_of_loops_are_still_names():
    arguments = {"yield": 1, "for": 2, "in": 4, "range": 8, "len": 16}
    assert rj.sample("yield + for + in + range + len", KEY, 1, **arguments)[0] == 31


@pytest.mark.parametrize("engine", ["philox4x32_10", "philox_sfc32"])
def test_several_results_share_their_draws(engine):
    start = "g = gamma(2.5); z = normal(); "
    parts = ("g", "z * g", "z > 0", "int(g)")
    shape = (70, 131)
    alone = [rj.sample(start + part, KEY, shape, engine=engine) for part in parts]
    together = rj.sample(start + ", ".join(parts), KEY, shape, engine=engine)
    outs = tuple(np.empty(shape[::-1], each.dtype).T for each in alone)
    assert rj.fill(outs, start + f"({', '.join(parts)})", KEY, engine=engine) is outs
    for expected, new, filled in zip(alone, together, outs, strict=True):
        assert_same(new, expected)
        assert_same(filled, expected)


def test_several_results_may_replace_their_inputs():
    a, b = np.arange(100.0), np.ones(100)
    rj.fill((a, b), "b, a + 0 * gamma(2)", KEY, a=a, b=b)
    assert (a == 1).all() and (b == np.arange(100)).all()
    with pytest.raises(ValueError, match="std is -1"):
        rj.fill((a, b), "a + 1, normal(0, b - 1)", KEY, a=a, b=b)
    assert (a == 1).all() and (b == np.arange(100)).all()


def test_data_past_the_limit_is_refused_before_any_is_read():
    edges, weights = np.broadcast_to(0.0, 10**8 + 1), np.broadcast_to(np.nan, 10**8)
    with pytest.raises(ValueError, match='"e" has 100000001 entries.*at most 100000000'):
        rj.sample("histogram(e, w)", KEY, 3, e=edges, w=weights)


def test_outputs_must_suit_the_results():
    x = np.empty(4)
    for outs, reason in (
        ((x, x), "share memory"),
        ((x, np.empty(5)), "one shape"),
        ((x, np.empty(4, int)), "result 1 has dtype i64"),
        (x, "gives 2 results"),
    ):
        with pytest.raises(ValueError, match=reason):
            rj.fill(outs, "normal(), normal()", KEY)
    with pytest.raises(ValueError, match="lie apart"):
        rj.fill(x, "x[integers(0, 4)]", KEY, x=x)


@pytest.mark.parametrize("dtype", [np.float64, np.float16, np.int64, np.uint8])
def test_tables_are_read_as_numpy_reads_them(dtype):
    table = (np.arange(200) + (2**60 if dtype == np.int64 else 0)).astype(dtype)[::-2]
    expected = table[rj.integers(KEY, 1000, 0, 100)]
    assert_same(rj.sample("v[integers(0, len(v))]", KEY, 1000, dtype, v=table), expected)
    matrix, rows = table.reshape(10, 10).T, np.arange(10)
    assert_same(rj.sample("m[i, 3]", KEY, dtype=dtype, m=matrix, i=rows), matrix[:, 3])
    assert_same(rj.sample("m[2][i]", KEY, dtype=dtype, m=matrix, i=rows), matrix[2])


def test_an_index_that_is_not_used_is_no_error():
    values = rj.sample("v[i] if i < 2 else [7, 8][i - 2]", KEY, v=[5, 6], i=np.arange(4))
    assert values.tolist() == [5, 6, 7, 8]


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("points", [2, 3, 41])
def test_data_in_parameters_gives_the_bits_of_data_written_out(dtype, points):
    rng = np.random.default_rng(points)
    values = np.sort(rng.normal(size=points))
    weights = np.append(rng.choice([0, 1e-30, 1, 9], points - 2), 1)
    shares = np.append(0, np.cumsum(weights)) / np.cumsum(weights)[-1]
    for name, lists in (
        ("quantiles", [values]),
        ("quantiles", [values, shares]),
        ("histogram", [values, weights]),
    ):
        named = dict(zip("ab", lists, strict=False))
        written = f"{name}({', '.join(str(each.tolist()) for each in lists)})"
        passed = rj.sample(f"{name}({', '.join(named)})", KEY, 5000, dtype, **named)
        assert_same(passed, rj.sample(written, KEY, 5000, dtype))


def test_large_data_compiles_nothing_and_finds_each_bin():
    rj.prepare("quantiles(v)", 10**6, "f64", v=[0, 1])
    before = rj.compile_count()
    points = 3_000_001
    bins = np.floor(rj.sample("quantiles(v)", KEY, 10**6, "f64", v=np.arange(points)))
    assert rj.compile_count() == before
    starts = (np.arange(points - 1) / (points - 1) * 2.0**64).astype(np.uint64)
    words = rj.bits(KEY, 10**6, dtype="u64")
    assert_same(bins, np.searchsorted(starts, words, "right") - 1.0)


def test_categorical_within_an_expression_is_the_lone_one():
    weights = np.random.default_rng(0).random(300)
    assert_same(
        rj.sample("categorical(w) + 0", KEY, 999, w=weights), rj.categorical(KEY, 999, weights)
    )
    by_logits = rj.sample("categorical(logits=w) + 0", KEY, 999, w=weights)
    assert_same(by_logits, rj.categorical(KEY, 999, logits=weights))
    chosen = rj.sample("categorical([p, 1 - p, 0]) + 0", KEY, p=[0, 1, 1, 0])
    assert chosen.tolist() == [1, 0, 0, 1]


def test_a_mixture_from_tables_has_its_law():
    mu, sd, w = np.array([-3.0, 0, 5]), np.array([1, 0.2, 2]), np.array([0.2, 0.5, 0.3])
    values = rj.sample("k = categorical(w); normal(mu[k], sd[k])", KEY, 50_000, w=w, mu=mu, sd=sd)
    assert stats.kstest(values, lambda x: stats.norm.cdf(x[:, None], mu, sd) @ w).pvalue > 1e-3


@pytest.mark.parametrize("family", ["normal({}, s)", "poisson({} * 4)", "gamma({} + 0.5)"])
def test_many_components_of_one_family_are_the_draws_of_their_sites(family):
    parts = [family.format(n) for n in range(7)]
    names = "; ".join(f"c{n} = {part}" for n, part in enumerate(parts))
    arguments = {"s": np.linspace(1, 2, 3000)} if ", s" in family else {}
    mixed = rj.sample(f"mixture({[1] * 7}, [{', '.join(parts)}])", KEY, 3000, **arguments)
    listed = ", ".join(f"c{n}" for n in range(7))
    *each, chosen = rj.sample(
        f"{names}; {listed}, mixture({[1] * 7}, {list(range(7))})", KEY, 3000, **arguments
    )
    assert_same(mixed, np.choose(chosen, each))
