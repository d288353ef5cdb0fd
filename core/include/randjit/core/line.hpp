#pragma once

#include "randjit/core/function_ref.hpp"
#include "randjit/core/math.hpp"

// Arithmetic on lines, element by element. Two lines must have one width, and a `Value` or a number
// beside a line stands for each of its elements.

namespace randjit {

/// `function` of each element, or of each pair or triple.
Line map_line(const Line& a, FunctionRef<Value(Value)> function);
Line map_line(const Line& a, const Line& b, FunctionRef<Value(Value, Value)> function);
Line map_line(const Line& a, const Line& b, const Line& c,
              FunctionRef<Value(Value, Value, Value)> function);

/// Adds the second half of the line to the first, until one value is left.
Value line_sum(const Line& line);

// Only a line among the arguments finds these, so that `exp` and the like still name one function.
namespace on_lines {

// clang-format off
#define RANDJIT_LINE_UNARY(X)                                                                    \
  X(operator-) X(operator~) X(operator!) X(abs) X(leading_zeros) X(popcount) X(sqrt) X(floor)    \
  X(ceil) X(trunc) X(round_even) X(is_nan) X(is_finite) X(log) X(log2) X(log1p) X(exp) X(exp2)   \
  X(expm1) X(tanh) X(sin) X(cos) X(tan) X(atan) X(erf) X(erfc) X(erfinv) X(lgamma)
#define RANDJIT_LINE_BINARY(X)                                                                   \
  X(operator+) X(operator-) X(operator*) X(operator/) X(operator%) X(operator&) X(operator|)     \
  X(operator^) X(operator&&) X(operator||) X(operator<<) X(operator>>) X(operator==)             \
  X(operator!=) X(operator<) X(operator<=) X(operator>) X(operator>=) X(min) X(max) X(rotl)      \
  X(mul_hi) X(copysign) X(pow) X(atan2)
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a function's name.
#define RANDJIT_DECLARE_UNARY(name) Line name(const Line& a);
#define RANDJIT_DECLARE_BINARY(name)       \
  Line name(const Line& a, const Line& b); \
  Line name(const Line& a, Value b);       \
  Line name(Value a, const Line& b);
// NOLINTEND(bugprone-macro-parentheses)
RANDJIT_LINE_UNARY(RANDJIT_DECLARE_UNARY)
RANDJIT_LINE_BINARY(RANDJIT_DECLARE_BINARY)
#undef RANDJIT_DECLARE_UNARY
#undef RANDJIT_DECLARE_BINARY

Line cast(DType type, const Line& a);
Line bitcast(DType type, const Line& a);

template <class T>
Line cast(const Line& a) {
  return cast(dtype_of<T>(), a);
}

template <class T>
Line bitcast(const Line& a) {
  return bitcast(dtype_of<T>(), a);
}

template <class... Operands>
concept HasLine = (std::is_same_v<Operands, Line> || ...);

/// `map_line` of three operands, of which some are lines.
template <class... Operands>
Line map_mixed(Value (*function)(Value, Value, Value), const Operands&... operands) {
  std::size_t width = 0;
  const auto measure = [&]<class T>(const T& operand) {
    if constexpr (HasLine<T>) width = operand.size();
  };
  const auto widen = [&]<class T>(const T& operand) -> Line {
    if constexpr (HasLine<T>) {
      return operand;
    } else {
      return Line(width, Value(operand));
    }
  };
  (measure(operands), ...);
  return map_line(widen(operands)..., [&](Value a, Value b, Value c) { return function(a, b, c); });
}

template <class A, class B, class C>
  requires HasLine<A, B, C>
Line select(const A& condition, const B& if_true, const C& if_false) {
  return map_mixed(randjit::select, condition, if_true, if_false);
}

template <class A, class B, class C>
  requires HasLine<A, B, C>
Line fma(const A& a, const B& b, const C& c) {
  return map_mixed(randjit::fma, a, b, c);
}

template <class A, class B, class C>
  requires HasLine<A, B, C>
Line clamp(const A& x, const B& low, const C& high) {
  return map_mixed(randjit::clamp, x, low, high);
}

/// Or argument-dependent lookup would prefer `std::clamp`.
inline Line clamp(const Line& x, const Line& low, const Line& high) {
  return map_mixed(randjit::clamp, x, low, high);
}

}  // namespace on_lines
}  // namespace randjit
