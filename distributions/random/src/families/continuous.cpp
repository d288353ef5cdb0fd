#include "continuous.hpp"

#include <cmath>
#include "randjit/distributions/rounding.hpp"

namespace randjit::families {

namespace {

/// Each bound may be f32 or f64.
std::pair<Value, Value> in_one_type(std::span<const Value> bounds) {
  const DType type = std::max(bounds[0].type(), bounds[1].type());
  return {cast(type, bounds[0]), cast(type, bounds[1])};
}

}  // namespace

Param scale_param() { return at_least("scale", 0).defaults_to(1); }

FamilySpec location_scale(FamilySpec spec, Value (*standard)(const Draws&), f64 standard_median) {
  spec.params = {finite("loc").defaults_to(0), scale_param()};
  spec.constraints = {median_fits({"loc", "scale"}, [=](std::span<const Value> params) {
    return fma(params[1], standard_median, params[0]);
  })};
  spec.support = "all numbers";
  spec.spread = located_and_scaled;
  spec.sample = sampler([=](Draws draws, Value loc, Value scale) {
    return assume_number(fma(standard(draws), scale, loc));
  });
  return spec;
}

Constraint bounds_in_order() {
  return {{"low", "high"},
          "low must be at most high",
          [](std::span<const Value> bounds, DType /*dtype*/) {
            const auto [low, high] = in_one_type(bounds);
            return low <= high;
          }};
}

Constraint bounds_hold_a_value(bool includes_high) {
  return {{"low", "high"},
          includes_high ? "[low, high] must hold a value of the dtype"
                        : "[low, high) must hold a value of the dtype",
          [=](std::span<const Value> bounds, DType dtype) {
            if (size_of(dtype) >= size_of(bounds[0].type())) return Value(true);
            const auto [low, high] = in_one_type(bounds);
            const Value least = round_up_to(dtype, low);
            return low == high || (includes_high ? least <= high : least < high);
          }};
}

Constraint bounds_fit() {
  return {
      {"low", "high"}, "the dtype must reach both", [](std::span<const Value> bounds, DType dtype) {
        const f64 reach = reach_of(dtype);
        return std::isinf(reach) ? Value(true) : abs(bounds[0]) <= reach && abs(bounds[1]) <= reach;
      }};
}

Value within_bounds(const Draws& draws, Value x, Value low, Value high, bool includes_high) {
  const DType stored = std::min(draws.dtype(), x.type());
  const auto [given_low, given_high] = in_one_type(std::array{low, high});
  const Value nearest = assume_number(cast(low.type(), cast(stored, low)));
  const Value least =
      size_of(stored) < size_of(low.type()) ? select(given_low == given_high, nearest, low) : low;
  // An open end is rounded first, which excludes it all the same.
  return draws.at_least(
      includes_high ? draws.at_most(x, high) : draws.below(x, cast(x.type(), high)), least);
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
