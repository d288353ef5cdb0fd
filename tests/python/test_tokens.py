"""`sample_logits`, against a plain sort in f64."""

import ml_dtypes
import numpy as np
import pytest
import randjit as rj
from helpers import assert_same, kept_chances
from scipy import stats

KEY = rj.key(19)
RNG = np.random.default_rng(19)
SETTINGS = [
    {},
    {"temperature": 0.3},
    {"top_k": 7},
    {"top_k": 1},
    {"top_p": 0.83},
    {"top_p": 0},
    {"min_p": 0.07},
    {"temperature": 1.7, "top_k": 40, "top_p": 0.61, "min_p": 0.21},
]


def by_sorting(logits, keys, **settings):
    """The Gumbel maximum over the kept classes."""
    with np.errstate(divide="ignore"):
        scores = np.log([kept_chances(row, **settings) for row in logits])
    return np.argmax(scores + rj.gumbel(keys, logits.shape), axis=1)


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, np.float16])
@pytest.mark.parametrize("classes", [1, 5, 131, 5003])
def test_a_token_is_the_gumbel_maximum_of_the_kept_classes(dtype, classes):
    logits = RNG.normal(0, 2, (40, classes)).astype(dtype)
    logits[::3, 1::4] = -np.inf
    keys = KEY.fold_in(np.arange(40))
    for settings in SETTINGS:
        assert_same(
            rj.sample_logits(logits, keys, **settings), by_sorting(logits, keys, **settings)
        )


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_tokens_follow_their_law(settings):
    row = np.array([2, -1, 0.5, 2.25, -np.inf, 0, 1, -3, 1.5, 0.25], np.float32)
    chances = kept_chances(row, **settings)
    counts = np.bincount(
        rj.sample_logits(np.broadcast_to(row, (20_000, 10)), KEY, **settings), minlength=10
    )
    assert not counts[chances == 0].any()
    if np.count_nonzero(chances) > 1:
        assert stats.chisquare(counts[chances > 0], 20_000 * chances[chances > 0]).pvalue > 1e-4


def test_equal_logits_are_parted_by_their_order():
    logits = np.broadcast_to(np.array([0, -0.0, 1, 0, 0, 1, 0], np.float32), (2000, 7))
    assert set(rj.sample_logits(logits, KEY, top_k=4)) == {0, 1, 2, 5}
    assert set(rj.sample_logits(logits, KEY, top_k=4, top_p=0.8)) == {0, 2, 5}
    assert set(rj.sample_logits(logits, KEY, temperature=0)) == {2}
    flat = np.broadcast_to(np.float32(3), (200, 70_000))
    assert 1900 < rj.sample_logits(flat, KEY, top_k=4100, top_p=0.5).max() < 2050


def test_a_row_depends_on_nothing_else():
    logits = RNG.normal(0, 3, (9, 3001)).astype(np.float32)
    settings = {
        "temperature": np.linspace(0, 2, 9),
        "top_k": np.arange(9) * 9,
        "top_p": RNG.random(9),
    }
    tokens = rj.sample_logits(logits, KEY, **settings, threads=1)
    assert_same(rj.sample_logits(np.asfortranarray(logits), KEY, **settings), tokens)
    for row in range(9):
        own = {name: values[row].item() for name, values in settings.items()}
        assert rj.sample_logits(logits[[row]], KEY.fold_in([row]), **own) == tokens[row]


def test_a_small_change_rarely_changes_a_token():
    logits = RNG.normal(0, 1, (500, 2000)).astype(np.float32)
    nudged = logits + RNG.normal(0, 0.01, logits.shape).astype(np.float32)
    assert (
        np.mean(
            rj.sample_logits(logits, KEY, top_p=0.9) != rj.sample_logits(nudged, KEY, top_p=0.9)
        )
        < 0.04
    )


def test_extreme_logits_and_temperatures():
    logits = np.array([[0, np.inf, 5], [-3e38, 3e38, 0], [-1e30, -np.inf, -2e30]], np.float32)
    for settings in ({}, {"temperature": 1e-60}, {"top_p": 0.5, "top_k": 2**40}):
        assert rj.sample_logits(logits, KEY, **settings).tolist() == [1, 1, 0]
    assert rj.sample_logits(np.empty((0, 4)), KEY).shape == (0,)


@pytest.mark.parametrize(
    ("logits", "settings", "message"),
    [
        ([[0, 1], [1, np.nan]], {}, "holds a NaN.*element 1"),
        ([[0, 1], [np.nan, 0]], {"temperature": 0, "top_k": 1}, "holds a NaN"),
        ([[-np.inf, -np.inf]], {"top_p": 0.5}, "all -inf"),
        ([[0, 1]], {"temperature": -1}, "temperature is -1; it must be in"),
        ([[0, 1]], {"top_k": 1.5}, "top_k is 1.5"),
        ([[0, 1], [0, 1]], {"top_p": [1, 1.5]}, "top_p is 1.5.*element 1"),
        ([[0, 1]], {"min_p": [0, 0]}, "min_p has shape"),
        ([0, 1], {}, r"\[rows, classes\]"),
        ([[]], {}, "0 classes"),
    ],
)
def test_bad_input_fails_and_leaves_the_generator(logits, settings, message):
    generator = rj.Generator(1)
    with pytest.raises(ValueError, match=message):
        rj.sample_logits(logits, generator, **settings)
    assert generator.calls == 0
