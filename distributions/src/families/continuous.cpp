#include "continuous.hpp"

#include "randjit/distributions/rounding.hpp"

namespace randjit::families {

Param scale_param() { return at_least("scale", 0).defaults_to(1); }

FamilySpec location_scale(FamilySpec spec, Value (*standard)(const Draws&), f64 standard_median) {
  spec.params = {finite("loc").defaults_to(0), scale_param()};
  spec.constraints = {median_fits({"loc", "scale"}, [=](std::span<const Value> params) {
    return fma(params[1], standard_median, params[0]);
  })};
  spec.support = "all numbers";
  spec.sample = sampler([=](Draws draws, Value loc, Value scale) {
    return assume_number(fma(standard(draws), scale, loc));
  });
  return spec;
}

Constraint bounds_hold_a_value() {
  return {{"low", "high"},
          "[low, high] must hold a value of the dtype",
          [](std::span<const Value> bounds, DType dtype) {
            return is_half(dtype) ? round_up_to(dtype, bounds[0]) <= bounds[1] : Value(true);
          }};
}

Value signed_unit(const Draws& draws, u32 number) {
  const Value word = draws.bits(number, unsigned_of(draws.real()));
  if (word.type() == DType::u32) return fma(cast<f32>(bitcast<i32>(word)), 0x1p-32, 0x1p-33);
  return fma(cast<f64>(bitcast<i32>(high_half(word))), 0x1p-32,
             fma(cast<f64>(low_half(word)), 0x1p-64, 0x1p-65));
}

Value scaled_exp(Value scale, Value x) {
  const Value far = abs(x) > (x.type() == DType::f32 ? 87 : 708);
  const Value factor = exp(select(far, 0.5 * x, x));
  return scale * factor * select(far, factor, 1);
}

Value keep_positive(const Draws& draws, Value x, Value scale) {
  return draws.at_least(x, min(scale, Value::from_bits(x.type(), 1)));
}

}  // namespace randjit::families
