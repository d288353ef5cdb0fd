#include "continuous.hpp"
#include "families.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::families {
namespace {

Value sample(Draws d, Value given_low, Value given_high) {
  const Value low = cast(d.real(), given_low);
  const Value high = cast(d.real(), given_high);
  // Where the span overflows, take half of it and twice the unit. The fma's product cannot
  // overflow.
  const Value fits = is_finite(high - low);
  const Value span = select(fits, high - low, (0.5 * high) - (0.5 * low));
  const Value factor = select(fits, constant(d.real(), 1), 2);
  const auto guarded = [&](Value unit) {
    return within_bounds(d, fma(unit * factor, span, low), given_low, given_high, false);
  };
  if (is_half(d.dtype()) || !is_invariant(span)) return guarded(d.unit(0));

  // Most bounds need neither guard, and then one fma gives the same bits. In f32 it scales too.
  const bool single = d.real() == DType::f32;
  const f64 weight = single ? 0x1p-24 : 1;
  const Value steps = single ? cast<f32>(cast<i32>(d.bits(0, DType::u32) >> 8)) : d.unit(0);
  const Value step = span * weight;
  const Value ordinary = fits && fma(single ? 0x1p24 - 1 : 1 - 0x1p-53, step, low) < high &&
                         (single ? step >= 0x1p-125 : Value(true));
  Var x(fma(steps, step, low));
  // Rounding may have put `low` below the bound as given. A branch would cost as much as this.
  if (given_low.type() != low.type()) {
    x = max(assume_number(x), within_bounds(d, low, given_low, given_high, false));
  }
  rarely(!ordinary, [&] { x = guarded(steps * weight); });
  return assume_number(x);
}

Spread spread(std::span<const f64> bounds) {
  return {(bounds[0] + bounds[1]) / 2, (bounds[1] - bounds[0]) / 2};
}

}  // namespace

FamilySpec uniform() {
  return {.name = "uniform",
          .params = {finite("low").defaults_to(0).as(Bound::lower),
                     finite("high").defaults_to(1).as(Bound::upper)},
          .constraints = {bounds_in_order(), bounds_fit(), bounds_hold_a_value(false)},
          .support = "[low, high)",
          .algorithm = "24 random bits (53 in f64), scaled with one rounding",
          .coordinates = 1,
          .sample = sampler(sample),
          .spread = spread};
}

}  // namespace randjit::families
