#include "format.hpp"

#include <numbers>

#include "../trace/apply.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit::math {

Value on_float(std::string_view name, Value x, FunctionRef<Value(Value)> function) {
  if (x.is_literal()) x = x.as(DType::f64);
  if (!is_float(x.type())) detail::reject("{} got {}; it takes floats", name, name_of(x.type()));
  return cast(x.type(), function(is_half(x.type()) ? cast<f32>(x) : x));
}

Value on_floats(std::string_view name, Value x, Value y,
                FunctionRef<Value(Value, Value)> function) {
  std::array operands{x.is_literal() && y.is_literal() ? x.as(DType::f64) : x, y};
  detail::unify(name, operands);
  return on_float(name, operands[0],
                  [&](Value first) { return function(first, cast(first.type(), operands[1])); });
}

Wide wide_constant(DType type, f64 nearest, f64 rest) {
  const Value high = constant(type, nearest);
  return {high, cast(type, (nearest - cast<f64>(high)) + rest)};
}

Wide wide_pi(DType type) { return wide_constant(type, std::numbers::pi, 1.2246467991473532e-16); }
Wide wide_ln2(DType type) { return wide_constant(type, std::numbers::ln2, 2.3190468138462996e-17); }

Wide exact_sum(Value a, Value b) {
  const Value sum = a + b;
  const Value b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

Wide exact_product(Value a, Value b) {
  const Value product = a * b;
  return {product, fma(a, b, -product)};
}

Wide operator*(const Wide& a, const Wide& b) {
  const Wide product = exact_product(a.high, b.high);
  return {product.high, fma(a.high, b.low, fma(a.low, b.high, product.low))};
}

}  // namespace randjit::math
