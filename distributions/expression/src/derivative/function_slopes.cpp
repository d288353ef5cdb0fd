#include <map>
#include <numbers>

#include "implicit.hpp"
#include "randjit/core/math.hpp"
#include "slopes.hpp"

namespace randjit::expression {
namespace {

using std::numbers::ln2;
using std::numbers::pi;
using Operands = std::span<const Value>;
/// Gives the derivative in each operand.
using Rule = Line (*)(Operands x, Value y);

constexpr f64 erf_at_zero = 2 * std::numbers::inv_sqrtpi;

Value sign_of(Value x) { return select(x > 0, 1, select(x < 0, -1, x * 0)); }

/// A tie shares the derivative, as in PyTorch and JAX.
Line of_extreme(Operands x, Value y) {
  const Value first = cast(y.type(), x[0] == y) * select(x[0] == x[1], constant(y.type(), 0.5), 1);
  return {first, 1 - first};
}

Line of_power(Operands x, Value y) {
  return {select(x[1] == 0, 0, x[1] * pow(x[0], x[1] - 1)), select(y == 0, 0, y * log(x[0]))};
}

Line of_clamp(Operands x, Value y) {
  return {x[0] == y, x[0] != y && x[1] == y, x[0] != y && x[1] != y};
}

// clang-format off
const std::map<std::string_view, Rule>& rules() {
  static const auto& all = *new std::map<std::string_view, Rule>{
      {"+", [](Operands, Value) { return Line{1, 1}; }},
      {"-", [](Operands x, Value) { return Line{x.size() == 1 ? -1 : 1, -1}; }},
      {"*", [](Operands x, Value) { return Line{x[1], x[0]}; }},
      {"/", [](Operands x, Value y) { return Line{1 / x[1], -y / x[1]}; }},
      {"%", [](Operands x, Value y) { return Line{1, round_even((y - x[0]) / x[1])}; }},
      {"**", of_power},
      {"pow", of_power},
      {"** 2", [](Operands x, Value) { return Line{2 * x[0]}; }},
      {"square", [](Operands x, Value) { return Line{2 * x[0]}; }},
      {"float", [](Operands, Value) { return Line{1}; }},
      {"abs", [](Operands x, Value) { return Line{sign_of(x[0])}; }},
      {"min", of_extreme},
      {"max", of_extreme},
      {"clamp", of_clamp},
      {"sqrt", [](Operands, Value y) { return Line{0.5 / y}; }},
      {"fma", [](Operands x, Value) { return Line{x[1], x[0], 1}; }},
      {"copysign", [](Operands x, Value y) { return Line{sign_of(x[0]) * sign_of(y), 0}; }},
      {"log", [](Operands x, Value) { return Line{1 / x[0]}; }},
      {"log2", [](Operands x, Value) { return Line{1 / (x[0] * ln2)}; }},
      {"log1p", [](Operands x, Value) { return Line{1 / (1 + x[0])}; }},
      {"exp", [](Operands, Value y) { return Line{y}; }},
      {"exp2", [](Operands, Value y) { return Line{y * ln2}; }},
      {"expm1", [](Operands x, Value) { return Line{exp(x[0])}; }},
      {"tanh", [](Operands, Value y) { return Line{fma(-y, y, 1)}; }},
      {"sigmoid", [](Operands, Value y) { return Line{fma(-y, y, y)}; }},
      {"sin", [](Operands x, Value) { return Line{cos(x[0])}; }},
      {"cos", [](Operands x, Value) { return Line{-sin(x[0])}; }},
      {"tan", [](Operands, Value y) { return Line{fma(y, y, 1)}; }},
      {"sinpi", [](Operands x, Value) { return Line{cospi(x[0]) * pi}; }},
      {"cospi", [](Operands x, Value) { return Line{sinpi(x[0]) * -pi}; }},
      {"tanpi", [](Operands, Value y) { return Line{fma(y, y, 1) * pi}; }},
      {"atan", [](Operands x, Value) { return Line{1 / fma(x[0], x[0], 1)}; }},
      {"atan2", [](Operands x, Value) {
         const Value square = fma(x[0], x[0], x[1] * x[1]);
         return Line{x[1] / square, -x[0] / square}; }},
      {"erf", [](Operands x, Value) { return Line{exp(-x[0] * x[0]) * erf_at_zero}; }},
      {"erfc", [](Operands x, Value) { return Line{exp(-x[0] * x[0]) * -erf_at_zero}; }},
      {"erfinv", [](Operands, Value y) { return Line{exp(y * y) / erf_at_zero}; }},
      {"erfcinv", [](Operands, Value y) { return Line{exp(y * y) / -erf_at_zero}; }},
      {"lgamma", [](Operands x, Value) { return Line{digamma(cast<f64>(x[0]))}; }},
  };
  return all;
}
// clang-format on

}  // namespace

bool has_slope(const Function& function) { return rules().contains(function.name); }

Line slopes_of(const Function& function, std::span<const Value> x, Value y) {
  return rules().at(function.name)(x, y);
}

}  // namespace randjit::expression
