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
  const DType real = draws.real();
  const Value x = quantile(signed_unit(draws, 0), cast(real, low), mode, cast(real, high));
  return within_bounds(draws, x, low, high, true);
}

Value mode_is_inside(std::span<const Value> params, DType /*dtype*/) {
  const Value& mode = params[1];
  return cast(mode.type(), params[0]) <= mode && mode <= cast(mode.type(), params[2]);
}

Spread spread(std::span<const f64> params) { return {params[1], (params[2] - params[0]) / 2}; }

}  // namespace

FamilySpec triangular() {
  return {.name = "triangular",
          .params = {finite("low").for_example(0).as(Bound::lower),
                     finite("mode").for_example(0.25), finite("high").as(Bound::upper)},
          .constraints = {bounds_in_order(),
                          {{"low", "mode", "high"}, "mode must be in [low, high]", mode_is_inside},
                          bounds_fit(),
                          bounds_hold_a_value(true)},
          .support = "[low, high]",
          .algorithm = "inversion of a whole word",
          .coordinates = 1,
          .sample = sampler(sample),
          .spread = spread};
}

}  // namespace randjit::families
