#include <numbers>

#include "coefficients.hpp"
#include "format.hpp"
#include "randjit/core/detail/bare_math.hpp"
#include "randjit/core/math.hpp"

namespace randjit {

using namespace math;
using std::numbers::ln2;

namespace {

/// A number as 2^k (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
struct Split {
  Value k;
  Value f;
  /// k in the place of an exponent field.
  Value k_field;
};

Split split_normal(Value x) {
  const int shift = fraction_bits(x);
  const Value bits = raw_bits(x);
  const Value offset = bits - raw_bits(constant(x.type(), std::numbers::sqrt2 / 2));
  const Value k_field = offset & ~Value::from_bits(bits.type(), (u64{1} << shift) - 1);
  const Value f = bitcast(x.type(), bits - k_field) - 1;
  if (x.type() == DType::f32) return {cast<f32>(bitcast<i32>(offset) >> shift), f, k_field};
  // AVX2 can neither shift nor convert an i64.
  return {bitcast<f64>((offset >> shift) ^ 0x4330000000000800) - (0x1p52 + 0x800), f, k_field};
}

Split split(Value x) {
  const Value subnormal = x < for_type(x, 0x1p-126, 0x1p-1022);
  Split parts = split_normal(x * select(subnormal, constant(x.type(), 0x1p54), 1));
  parts.k = parts.k - select(subnormal, constant(x.type(), 54), 0);
  return parts;
}

/// 1 + x, with the digits of x that rounding the sum would lose.
Split split_one_plus_moderate(Value x) {
  Split parts = split_normal(1 + x);
  const Value scale = bitcast(x.type(), raw_bits(constant(x.type(), 1)) - parts.k_field);
  parts.f = fma(x, scale, scale - 1);
  return parts;
}

Split split_one_plus(Value x) {
  Split parts = split_one_plus_moderate(x);
  parts.f = select(x < 0x1p60, parts.f, split_normal(1 + x).f);
  return parts;
}

/// log(1 + f) - f for the f of a Split.
Value curve(Value f) {
  if (f.type() == DType::f32) return (f * f) * fitted::log_curve(f);
  const Value s = f / (2 + f);
  const Value z = s * s;
  return s * fma(z, fitted::atanh_from_cube(z), -f);
}

Value log_of(const Split& parts) {
  const Value f = parts.f;
  const Value near = f.type() == DType::f32 ? fma(f * f, fitted::log_curve(f), f) : f + curve(f);
  return fma(parts.k, ln2, near);
}

/// log(1 + x) - x, from the parts of 1 + x.
Value less_linear_term(Value x, const Split& parts) {
  // With a short leading part of log(2), the terms that cancel do so exactly.
  constexpr f64 leading = 0x1.62ep-1;
  constexpr f64 trailing = 3.1946184945309415e-05;
  return -abs((fma(parts.k, leading, -x) + parts.f) + fma(parts.k, trailing, curve(parts.f)));
}

/// `ordinary` where x is positive and finite, and otherwise the logarithm's limit or NaN.
Value with_limits(Value x, Value ordinary) {
  const Value outside = select(x == 0, constant(x.type(), -infinity), not_a_number);
  return select(x > 0, select(x < infinity, ordinary, infinity), outside);
}

}  // namespace

Wide math::wide_log(Value x) {
  const auto [k, f, k_field] = split(x);
  // log(1 + f) = 2s + 2s^3/3 + ..., for s = f / (2 + f).
  const Wide divisor = exact_sum(constant(x.type(), 2), f);
  const Value quotient = f / divisor.high;
  const Value remainder = fma(-quotient, divisor.low, fma(-quotient, divisor.high, f));
  const Wide s{quotient, remainder / divisor.high};
  const Wide square = s * s;
  const Wide two_thirds = wide_constant(x.type(), 2.0 / 3, 3.700743415417188e-17);
  const Value rest = fma(square.high, fitted::atanh_from_fifth(square.high), two_thirds.low);
  const Wide cubic = square * s * exact_sum(two_thirds.high, rest);

  const Wide whole = Wide{k, constant(x.type(), 0)} * wide_ln2(x.type());
  const Wide linear = exact_sum(whole.high, 2 * s.high);
  const Wide total = exact_sum(linear.high, cubic.high);
  return {total.high, total.low + (linear.low + (whole.low + fma(s.low, 2, cubic.low)))};
}

Value log_positive(Value x) {
  return on_float("log_positive", x, [](Value a) { return log_of(split_normal(a)); });
}

Value log(Value x) {
  return on_float("log", x, [](Value a) { return with_limits(a, log_of(split(a))); });
}

Value log2(Value x) {
  return on_float("log2", x, [](Value a) {
    using std::numbers::log2e;
    const Split parts = split(a);
    return with_limits(a, parts.k + fma(parts.f, log2e, curve(parts.f) * log2e));
  });
}

Value log1p(Value x) {
  return on_float("log1p", x, [](Value a) {
    return select(a == 0, a, with_limits(1 + a, log_of(split_one_plus(a))));
  });
}

Value detail::bare_log1pmx(Value x) { return less_linear_term(x, split_one_plus_moderate(x)); }

Value log1pmx(Value x) {
  return on_float("log1pmx", x, [](Value a) {
    const Value result = less_linear_term(a, split_one_plus(a));
    return select(a == infinity, -infinity, with_limits(1 + a, result));
  });
}

}  // namespace randjit
