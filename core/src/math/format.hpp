#pragma once

#include <limits>
#include <string_view>

#include "randjit/core/function_ref.hpp"
#include "randjit/core/value.hpp"

// What lets one text of a function serve f32 and f64.

namespace randjit::math {

inline constexpr f64 infinity = std::numeric_limits<f64>::infinity();
inline constexpr f64 not_a_number = std::numeric_limits<f64>::quiet_NaN();

/// Checks that `x` is a float and gives it to `function` as an f32 or f64.
Value on_float(std::string_view name, Value x, FunctionRef<Value(Value)> function);
Value on_floats(std::string_view name, Value x, Value y, FunctionRef<Value(Value, Value)> function);

/// The constant that goes with the type of `x`.
inline Value for_type(Value x, f64 for_f32, f64 for_f64) {
  return constant(x.type(), x.type() == DType::f32 ? for_f32 : for_f64);
}

inline int fraction_bits(Value x) { return x.type() == DType::f32 ? 23 : 52; }
inline u64 exponent_bias(Value x) { return x.type() == DType::f32 ? 127 : 1023; }

/// The bits of a float. Those of a NaN differ between devices, so they must not reach a result.
inline Value raw_bits(Value x) { return bitcast(unsigned_of(x.type()), assume_number(x)); }

/// Adding this rounds a small number to an integer, and leaves that in the sum's low bits.
inline Value rounder(Value x) { return for_type(x, 0x1.8p23, 0x1.8p52); }

/// Whether the sign bit is set. Unspecified for NaN.
inline Value has_sign(Value x) { return bitcast(signed_of(x.type()), assume_number(x)) < 0; }

inline Value negate_if(Value condition, Value x) { return select(condition, -x, x); }

/// An unevaluated sum that holds about twice the digits of its type.
struct Wide {
  Value high;
  Value low;
};

/// A constant, from its nearest f64 and what that leaves out.
Wide wide_constant(DType type, f64 nearest, f64 rest);
Wide wide_pi(DType type);
Wide wide_ln2(DType type);

Wide exact_sum(Value a, Value b);
Wide exact_product(Value a, Value b);
Wide operator*(const Wide& a, const Wide& b);

/// log(x) for finite positive x, with about ten digits more than the type has.
Wide wide_log(Value x);
/// exp(x.high + x.low).
Value wide_exp(const Wide& x);

}  // namespace randjit::math
