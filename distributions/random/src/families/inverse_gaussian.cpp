#include <cmath>

#include "continuous.hpp"
#include "families.hpp"

namespace randjit::families {
namespace {

/// Michael, Schucany and Haas (1976). The two roots are mean / g^2 and mean g^2, for
/// g = s + sqrt(1 + s^2). Unlike the usual form, this cancels nowhere.
Value sample(Draws draws, Value mean, Value lam) {
  const Value s = abs(draws.normal(0)) * (0.5 * sqrt(mean) / sqrt(lam));
  const Value g = s + select(s < 0x1p30, sqrt(fma(s, s, 1)), s);
  const Value inverse = 1 / g;
  // Since g^2 = 1 + 2sg, the roots near the mean need not round g^2 first.
  const Value lesser =
      select(s < 0.25, fma(-2 * s * inverse, mean, mean), mean * inverse * inverse);
  const Value greater = fma(2 * s * mean, g, mean);
  const Value take_greater = abs(signed_unit(draws, 1)) * fma(g, g, 1) < 0.5;
  return draws.above(select(take_greater, greater, lesser), 0);
}

/// Within 2%.
Value median(std::span<const Value> params) {
  return min(params[0], 1 / ((1 / params[0]) + (0.46 / params[1])));
}

}  // namespace

FamilySpec inverse_gaussian() {
  return {.name = "inverse_gaussian",
          .params = {positive("mean"), positive_or_infinite("lam").for_example(2)},
          .constraints = {median_fits({"mean", "lam"}, median)},
          .support = "(0, inf)",
          .algorithm = "Michael-Schucany-Haas transform, with no rejection",
          .sample = sampler(sample),
          .spread = [](std::span<const f64> params) {
            return Spread{params[0], params[0] * std::sqrt(params[0] / params[1])};
          }};
}

}  // namespace randjit::families
