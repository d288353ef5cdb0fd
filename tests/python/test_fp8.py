"""The floats of 8 bits, against ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest
import randjit as rj
from helpers import assert_same

KEY = rj.key(8)
pytestmark = pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])


def finite_values(dtype):
    values = np.arange(256, dtype="u1").view(dtype).astype("f4")
    return np.unique(values[np.isfinite(values)])


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_casts_round_to_nearest_even(dtype, device):
    codes = np.arange(256, dtype="u1").view(dtype)
    np.testing.assert_array_equal(
        rj.sample("f32(x)", KEY, x=codes, device=device), codes.astype("f4")
    )
    grid = finite_values(dtype)
    ties = (grid[1:] + grid[:-1]) / 2
    x = np.concatenate([grid, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)])
    assert_same(rj.sample("x", KEY, dtype=dtype, x=x, device=device), x.astype(dtype))


@pytest.mark.parametrize("spec", ["x", "stochastic_round(x)"])
def test_finite_numbers_saturate_and_others_stay_what_they_are(dtype, spec):
    largest = float(ml_dtypes.finfo(dtype).max)
    x = np.array([1.01 * largest, 3e38, -3.4e38, np.inf, -np.inf, np.nan], "f4")
    infinity = np.inf if dtype == ml_dtypes.float8_e5m2 else np.nan
    expected = np.broadcast_to([largest, largest, -largest, infinity, -infinity, np.nan], (99, 6))
    np.testing.assert_array_equal(rj.sample(spec, KEY, (99, 6), dtype, x=x).astype("f8"), expected)


def test_stochastic_rounding_has_no_bias_in_any_step(dtype):
    grid = finite_values(dtype)
    assert_same(rj.sample("stochastic_round(x)", KEY, dtype=dtype, x=grid), grid.astype(dtype))
    low, high = grid[:-1], grid[1:]
    rounded = rj.sample(
        "stochastic_round(x)", KEY, (20_000, len(low)), dtype, x=0.75 * low + 0.25 * high
    ).astype("f4")
    assert ((rounded == low) | (rounded == high)).all()
    assert abs((rounded == high).mean(0) - 0.25).max() < 0.014
    least = grid[grid > 0][0]
    hits = rj.sample("stochastic_round(x)", KEY, 2**25, dtype, x=float(least) * 2**-18).view("u1")
    assert abs(np.count_nonzero(hits) - 128) < 50


def test_fills_are_rounded_f32_and_keep_their_support(dtype):
    assert_same(rj.normal(KEY, 9999, dtype=dtype), rj.normal(KEY, 9999).astype(dtype))
    assert set(rj.uniform(KEY, 9999, 3, 4, dtype=dtype).astype("f4")) == {
        x for x in finite_values(dtype) if 3 <= x < 4
    }
    assert rj.exponential(KEY, 9999, 1e-4, dtype=dtype).astype("f4").min() > 0
    assert np.isfinite(rj.truncated_normal(KEY, 9999, dtype=dtype).astype("f4")).all()
    for spec in ("normal(1e6)", "uniform(0, 1e6)", "integers(0, 100)", "truncated_normal(0, 1e6)"):
        with pytest.raises(ValueError, match="dtype"):
            rj.sample(spec, KEY, 99, dtype)
