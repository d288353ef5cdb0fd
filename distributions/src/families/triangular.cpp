#include "continuous.hpp"
#include "families.hpp"

namespace randjit::families {
namespace {

/// The quantile at a `signed_unit`.
Value quantile(Value s, Value low, Value mode, Value high) {
  // Where the span overflows, work at half size.
  const Value shrink = select(is_finite(high - low), constant(low.type(), 1), 0.5);
  const Value span = (shrink * high) - (shrink * low);
  const Value rising = ((shrink * mode) - (shrink * low)) / span;
  const Value falling = ((shrink * high) - (shrink * mode)) / span;
  const Value below = select(s > 0, s, 1 + s);
  const Value above = select(s > 0, 1 - s, -s);
  const Value left = select(s > 0, below<rising, above> falling);
  const Value reach = sqrt(select(left, below * rising, above * falling)) * (1 / shrink);
  return fma(reach, select(left, span, -span), select(left, low, high));
}

Value sample(Draws draws, Value low, Value mode, Value high) {
  const Value x = quantile(signed_unit(draws, 0), low, mode, high);
  return draws.at_most(draws.at_least(x, low), high);
}

Value median(std::span<const Value> params) {
  return quantile(constant(params[0].type(), 0.5), params[0], params[1], params[2]);
}

Value mode_is_inside(std::span<const Value> params, DType /*dtype*/) {
  return params[0] <= params[1] && params[1] <= params[2];
}

}  // namespace

FamilySpec triangular() {
  return {
      .name = "triangular",
      .params = {finite("low").for_example(0), finite("mode").for_example(0.25), finite("high")},
      .constraints = {ordered("low", "high"),
                      {{"low", "mode", "high"}, "mode must be in [low, high]", mode_is_inside},
                      median_fits({"low", "mode", "high"}, median),
                      bounds_hold_a_value()},
      .support = "[low, high]",
      .algorithm = "inversion of a whole word",
      .sample = sampler(sample)};
}

}  // namespace randjit::families
