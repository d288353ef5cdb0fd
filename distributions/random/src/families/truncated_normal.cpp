#include <fmt/format.h>
#include <cmath>
#include <numbers>

#include "continuous.hpp"
#include "families.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::families {
namespace {

using std::numbers::sqrt2;

constexpr f64 infinity = std::numeric_limits<f64>::infinity();

/// (to - from) / std, even where the difference overflows.
Value standardized(Value from, Value to, Value std) {
  const Value shrink = select(is_finite(to - from), constant(std.type(), 1), 0.5);
  return ((shrink * to) - (shrink * from)) / std / shrink;
}

/// A standard normal, given twice the masses that are cut off below and above.
Value by_inversion(const Draws& draws, Value cut_below, Value cut_above) {
  const Value kept = 2 - cut_below - cut_above;
  const Value s = signed_unit(draws, 0);
  const Value centred = fma(s, kept, select(s > 0, cut_below - 1, 1 - cut_above));
  return sqrt2 * draws.seldom(abs(centred) > 0.999, erfinv_central(centred), [&] {
    const Value size = erfcinv(fma(abs(s), kept, select(s > 0, cut_below, cut_above)));
    return select(s > 0, -size, size);
  });
}

/// The distance from the bound that is nearer the mean, `start` std beyond it. Proposals come from
/// an exponential that is truncated to the interval and touches the density at `peak`.
Value by_rejection(const Draws& draws, Value start, Value std, Value low, Value high) {
  constexpr f64 negligible = 0x1p-60;
  const Value width = standardized(low, high, std);
  const Value peak = min(2 / (start + sqrt(fma(start, start, 4))), 0.5 * width);
  const Value rate = max(start + peak, negligible);
  const Value decay = rate * width;
  const Value kept = -expm1(-decay);
  const Value cut = exp(-decay);
  return draws.until_accepted([&](Draws attempt) {
    const Value s = signed_unit(attempt, 0);
    const Value u = select(s > 0, s, 1 + s);
    const Value log_survival =
        select(u * kept < 0.5, log1p(-u * kept), log_positive(fma(abs(s), kept, cut)));
    const Value offset = -log_survival / rate;
    const Value miss = offset - peak;
    return Candidate{select(decay < negligible, u * (high - low), offset * std),
                     attempt.exponential(1) > 0.5 * miss * miss};
  });
}

Value sample(Draws draws, Value mean, Value std, Value given_low, Value given_high) {
  const Value low = cast(draws.real(), given_low);
  const Value high = cast(draws.real(), given_high);
  const Value a = select(std > 0, standardized(mean, low, std), -infinity);
  const Value b = select(std > 0, standardized(mean, high, std), infinity);
  const Value cut_below = erfc(a * (-1 / sqrt2));
  const Value cut_above = erfc(b * (1 / sqrt2));
  // With under a quarter of the mass left, inversion would lose digits.
  const Value x = choose(
      cut_below + cut_above <= 1.5,
      [&] { return fma(by_inversion(draws, cut_below, cut_above), std, mean); },
      [&] {
        const Value upward = a >= -b;
        const Value distance = by_rejection(draws, select(upward, a, -b), std, low, high);
        return select(upward, low + distance, high - distance);
      });
  if (const f64 reach = reach_of(draws.dtype()); std::isfinite(reach)) {
    draws.require(!(abs(clamp(x, low, high)) > reach),
                  fmt::format("truncated_normal: a result is beyond {}; it must fit the dtype, {}",
                              reach, name_of(draws.dtype())));
  }
  return within_bounds(draws, x, given_low, given_high, true);
}

Value typical(std::span<const Value> params) {
  const Value& mean = params[0];
  return clamp(mean, cast(mean.type(), params[1]), cast(mean.type(), params[2]));
}

Spread spread(std::span<const f64> params) {
  return {std::min(std::max(params[0], params[2]), params[3]),
          std::min(params[1], (params[3] - params[2]) / 2)};
}

}  // namespace

FamilySpec truncated_normal() {
  return {.name = "truncated_normal",
          .params = {finite("mean").defaults_to(0), at_least("std", 0).defaults_to(1),
                     Param{"low", {.includes_low = true}}.defaults_to(-infinity).for_example(-2).as(
                         Bound::lower),
                     Param{"high", {.includes_high = true}}.defaults_to(infinity).for_example(2).as(
                         Bound::upper)},
          .constraints = {bounds_in_order(), median_fits({"mean", "low", "high"}, typical),
                          bounds_hold_a_value(true)},
          .support = "[low, high]",
          .algorithm =
              "inversion; with under a quarter of the mass left, rejection from a truncated "
              "exponential",
          .coordinates = 1,
          .sample = sampler(sample),
          .spread = spread};
}

}  // namespace randjit::families
