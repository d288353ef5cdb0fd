#include "families.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::families {
namespace {

Value scaled(const Draws& d, Value unit, Value low, Value high) {
  // Where the span overflows, take half of it and twice the unit. The fma's product cannot
  // overflow.
  const Value fits = is_finite(high - low);
  const Value span = select(fits, high - low, (0.5 * high) - (0.5 * low));
  const Value x = fma(unit * select(fits, constant(d.real(), 1), 2), span, low);
  return d.below(is_half(d.dtype()) ? d.at_least(x, low) : x, high);
}

Value sample(Draws d, Value low, Value high) {
  const Value step = (high - low) * 0x1p-24;
  if (d.dtype() != DType::f32 || !is_invariant(step)) return scaled(d, d.unit(0), low, high);
  // Most bounds need neither guard, and then one fma gives the same bits.
  const Value ordinary = step >= 0x1p-125 && fma(0x1p24 - 1, step, low) < high;
  const Value steps = cast<f32>(cast<i32>(d.bits(0, DType::u32) >> 8));
  return assume_number(choose(
      ordinary, [&] { return fma(steps, step, low); },
      [&] { return scaled(d, steps * 0x1p-24, low, high); }));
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
