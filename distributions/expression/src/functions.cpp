#include "functions.hpp"

#include <algorithm>

#include "derivative/implicit.hpp"
#include "randjit/core/control.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/math.hpp"

namespace randjit::expression {
namespace {

using Operands = std::span<const Value>;

template <Value (*compute)(Value)>
Function unary(std::string_view name, Typing typing = Typing::real) {
  return {name, {"x"}, typing, [](Operands x) { return compute(x[0]); }};
}

template <Value (*compute)(Value, Value)>
Function binary(std::string_view name, Typing typing, bool divides = false) {
  return {name, {"x", "y"}, typing, [](Operands x) { return compute(x[0], x[1]); }, divides};
}

/// Integers are whole already.
template <Value (*compute)(Value)>
Value if_real(Value x) {
  return is_float(x.type()) ? compute(x) : x;
}

/// C's fmod, for a finite x and a y that is not zero. Each pass is exact, and takes off as many
/// bits as a quotient holds.
Value long_remainder(Value x, Value y) {
  const f64 huge = x.type() == DType::f64 ? 0x1p900 : 0x1p100;
  Var rest(x);
  loop_while([&] { return abs(rest) >= abs(y); },
             [&] {
               Value step = y;
               for (int n = 0; n < 2; ++n) step = select(is_finite(rest / step), step, step * huge);
               rest = fma(-trunc(rest / step), step, rest);
             });
  return rest;
}

struct Division {
  Value quotient;
  Value rest;
};

/// Within one step of the quotient that rounds down.
Division rough_division(Value x, Value y) {
  if (!is_float(x.type())) return {x / y, x % y};
  const Value quotient = floor(x / y);
  // Zero times an infinite y would be NaN.
  return {quotient, select(quotient == 0, x, fma(-quotient, y, x))};
}

/// As in Python the quotient rounds down, so the remainder must have the divisor's sign.
Value overshot(Value rest, Value y) { return rest != 0 && (rest < 0) != (y < 0); }

Value quotient(Value x, Value y) {
  const Division rough = rough_division(x, y);
  return select(overshot(rough.rest, y), rough.quotient - 1, rough.quotient);
}

/// The rough remainder is wrong where the quotient has lost its last digits.
Value real_rest(Value x, Value y, const Division& rough) {
  const Value lost_digits = abs(rough.quotient) >= (x.type() == DType::f64 ? 0x1p52 : 0x1p23);
  Var rest(rough.rest);
  rarely(lost_digits && is_finite(x) && y != 0, [&] { rest = long_remainder(x, y); });
  return rest;
}

Value remainder(Value x, Value y) {
  const Division rough = rough_division(x, y);
  const Value rest = is_float(x.type()) ? real_rest(x, y, rough) : rough.rest;
  return select(overshot(rest, y), rest + y, rest);
}

Value least(Value x, Value y) { return select(x < y || is_nan(x), x, y); }
Value greatest(Value x, Value y) { return select(x > y || is_nan(x), x, y); }
Value sign(Value x) { return select(x > 0, 1, select(x < 0, -1, x)); }
Value square(Value x) { return x * x; }
Value identity(Value x) { return x; }
Value beta_slope(Operands operands) {
  const Value x = cast<f64>(operands[0]);
  return cast(operands[0].type(),
              logit_beta_slope(x, 1 - x, cast<f64>(operands[1]), cast<f64>(operands[2]), true));
}

Value sigmoid(Value x) {
  const Value small = exp(-abs(x));
  return select(x < 0, small, 1) / (1 + small);
}

}  // namespace

std::span<const Function> named_functions() {
  using enum Typing;
  // Never destroyed: other threads may still be filling when the process exits.
  static const auto& all = *new std::vector<Function>{
      unary<abs>("abs", number),
      unary<sign>("sign", rounding),
      binary<least>("min", number),
      binary<greatest>("max", number),
      {"clamp", {"x", "low", "high"}, number, [](Operands x) { return clamp(x[0], x[1], x[2]); }},
      unary<if_real<floor>>("floor", rounding),
      unary<if_real<ceil>>("ceil", rounding),
      unary<if_real<trunc>>("trunc", rounding),
      unary<if_real<round_even>>("round", rounding),
      unary<identity>("float"),
      unary<square>("square"),
      unary<sqrt>("sqrt"),
      {"fma", {"x", "y", "z"}, real, [](Operands x) { return fma(x[0], x[1], x[2]); }},
      binary<copysign>("copysign", real),
      binary<pow>("pow", real),
      unary<log>("log"),
      unary<log2>("log2"),
      unary<log1p>("log1p"),
      unary<exp>("exp"),
      unary<exp2>("exp2"),
      unary<expm1>("expm1"),
      unary<tanh>("tanh"),
      unary<sigmoid>("sigmoid"),
      unary<sin>("sin"),
      unary<cos>("cos"),
      unary<tan>("tan"),
      unary<sinpi>("sinpi"),
      unary<cospi>("cospi"),
      unary<tanpi>("tanpi"),
      unary<atan>("atan"),
      {"atan2", {"y", "x"}, real, [](Operands x) { return atan2(x[0], x[1]); }},
      unary<erf>("erf"),
      unary<erfc>("erfc"),
      unary<erfinv>("erfinv"),
      unary<erfcinv>("erfcinv"),
      unary<lgamma>("lgamma"),
      {"beta_slope", {"x", "alpha", "beta"}, real, beta_slope},
      unary<is_nan>("isnan", comparison),
      unary<is_finite>("isfinite", comparison),
  };
  return all;
}

const Function& find_operator(std::string_view symbol, std::size_t operands) {
  using enum Typing;
  static const auto& all = *new std::vector<Function>{
      unary<identity>("+", number),
      unary<(operator-)>("-", number),
      unary<(operator~)>("~", bitwise),
      unary<(operator!)>("not", logic),
      unary<square>("** 2"),
      binary<(operator+)>("+", number),
      binary<(operator-)>("-", number),
      binary<(operator*)>("*", number),
      binary<(operator/)>("/", real),
      binary<quotient>("//", rounding, true),
      binary<remainder>("%", number, true),
      binary<pow>("**", real),
      binary<(operator&)>("&", bitwise),
      binary<(operator|)>("|", bitwise),
      binary<(operator^)>("^", bitwise),
      binary<(operator<<)>("<<", shift),
      binary<(operator>>)>(">>", shift),
      binary<(operator==)>("==", comparison),
      binary<(operator!=)>("!=", comparison),
      binary<(operator<)>("<", comparison),
      binary<(operator<=)>("<=", comparison),
      binary<(operator>)>(">", comparison),
      binary<(operator>=)>(">=", comparison),
      binary<(operator&&)>("and", logic),
      binary<(operator||)>("or", logic),
  };
  const auto found = std::ranges::find_if(all, [&](const Function& function) {
    return function.name == symbol && function.params.size() == operands;
  });
  if (found == all.end()) detail::reject("{} is not an operator", symbol);
  return *found;
}

}  // namespace randjit::expression
