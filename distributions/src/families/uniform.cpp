#include "families.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::families {
namespace {

Value sample(Draws d, Value low, Value high) {
  // Where the span overflows, take half of it and twice the unit. The fma's product cannot
  // overflow.
  const Value fits = is_finite(high - low);
  const Value span = select(fits, high - low, (0.5 * high) - (0.5 * low));
  const Value factor = select(fits, constant(d.real(), 1), 2);
  if (is_half(d.dtype())) return d.below(d.at_least(fma(d.unit(0) * factor, span, low), low), high);
  const Value top = round_down_to(d.real(), high, true);
  const auto guarded = [&](Value unit) {
    return min(assume_number(fma(unit * factor, span, low)), top);
  };
  if (!is_invariant(span)) return guarded(d.unit(0));

  // Most bounds need neither guard, and then one fma gives the same bits. In f32 it scales too.
  const bool single = d.real() == DType::f32;
  const f64 weight = single ? 0x1p-24 : 1;
  const Value steps = single ? cast<f32>(cast<i32>(d.bits(0, DType::u32) >> 8)) : d.unit(0);
  const Value step = span * weight;
  const Value ordinary = fits && fma(single ? 0x1p24 - 1 : 1 - 0x1p-53, step, low) < high &&
                         (single ? step >= 0x1p-125 : Value(true));
  Var x(fma(steps, step, low));
  rarely(!ordinary, [&] { x = guarded(steps * weight); });
  return assume_number(x);
}

Value holds_a_value(std::span<const Value> bounds, DType dtype) {
  return is_half(dtype) ? round_up_to(dtype, bounds[0]) < bounds[1] : Value(true);
}

Value midpoint(std::span<const Value> bounds) { return (0.5 * bounds[0]) + (0.5 * bounds[1]); }

}  // namespace

FamilySpec uniform() {
  return {.name = "uniform",
          .params = {finite("low").defaults_to(0), finite("high").defaults_to(1)},
          .constraints = {ordered("low", "high"),
                          median_fits({"low", "high"}, midpoint),
                          {{"low", "high"},
                           "[low, high) must hold a value of the dtype",
                           holds_a_value}},
          .support = "[low, high)",
          .algorithm = "24 random bits (53 in f64), scaled with one rounding",
          .sample = sampler(sample)};
}

}  // namespace randjit::families
