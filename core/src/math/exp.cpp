#include <numbers>

#include "coefficients.hpp"
#include "format.hpp"
#include "randjit/core/math.hpp"

namespace randjit {

using namespace math;

namespace {

/// An exponent as n log(2) + r, with |r| at most about log(2) / 2.
struct Reduced {
  /// A word whose low bits are n plus the bias that was asked for.
  Value biased_n;
  Value r;
};

Reduced reduce(Value x, u64 bias) {
  const Value offset = rounder(x) + bias;
  const Value shifted = fma(x, std::numbers::log2e, offset);
  const Value n = shifted - offset;
  const Wide ln2 = wide_ln2(x.type());
  return {raw_bits(shifted), fma(n, -ln2.low, fma(n, -ln2.high, x))};
}

Value power_of_two(Value like, Value biased) {
  return bitcast(like.type(), biased << fraction_bits(like));
}

Value exp_near_zero(Value r) { return fma(fma(fitted::exp_curve(r), r, 1), r, 1); }

/// Takes n with twice the format's bias. Two factors reach subnormals and infinity in one rounding.
Value assemble(const Reduced& parts) {
  const Value half = parts.biased_n >> 1;
  return exp_near_zero(parts.r) * power_of_two(parts.r, half) *
         power_of_two(parts.r, parts.biased_n - half);
}

/// Beyond these bounds exp is 0 or infinite.
Value within_reach(Value x) { return clamp(x, for_type(x, -105, -746), for_type(x, 89, 710)); }

Value pow_of_floats(Value x, Value y) {
  const Value size = abs(x);
  const Wide exponent = wide_log(size) * Wide{y, constant(y.type(), 0)};
  const Value limit = select((size > 1) == (y > 0), constant(x.type(), infinity), 0);
  const Value ordinary = size > 0 && size < infinity && is_finite(y);
  const Value magnitude = select(size == 1, 1, select(ordinary, wide_exp(exponent), limit));

  const Value whole = floor(y) == y;
  const Value odd = whole && floor(y * 0.5) != y * 0.5;
  const Value undefined = is_nan(x) || is_nan(y) || (x < 0 && x > -infinity && !whole);
  const Value result = select(undefined, not_a_number, negate_if(odd && has_sign(x), magnitude));
  return select(x == 1 || y == 0, 1, result);
}

}  // namespace

Value math::wide_exp(const Wide& x) {
  const Value high = within_reach(x.high);
  const Reduced parts = reduce(high, 2 * exponent_bias(high));
  return assemble({parts.biased_n, parts.r + select(high == x.high, x.low, 0)});
}

Value exp(Value x) {
  return on_float("exp", x,
                  [](Value a) { return assemble(reduce(within_reach(a), 2 * exponent_bias(a))); });
}

Value exp_bounded(Value x) {
  return on_float("exp_bounded", x, [](Value a) {
    const Reduced parts = reduce(a, exponent_bias(a));
    return exp_near_zero(parts.r) * power_of_two(a, parts.biased_n);
  });
}

Value exp2(Value x) {
  return on_float("exp2", x, [](Value a) {
    a = clamp(a, for_type(a, -152, -1077), for_type(a, 129, 1025));
    const Value offset = rounder(a) + 2 * exponent_bias(a);
    const Value shifted = a + offset;
    return assemble({raw_bits(shifted), (a - (shifted - offset)) * std::numbers::ln2});
  });
}

Value expm1(Value x) {
  return on_float("expm1", x, [](Value a) {
    // Half of 2^n is finite for every finite result.
    const auto [biased_n, r] = reduce(clamp(a, -40, for_type(a, 89, 710)), exponent_bias(a) - 1);
    const Value half = power_of_two(a, biased_n);
    const Value result = 2 * fma(half, fma(r * r, fitted::exp_curve(r), r), half - 0.5);
    return select(abs(a) < 0x1p-60, a, result);
  });
}

Value pow(Value x, Value y) {
  return on_floats("pow", x, y, [](Value a, Value b) { return pow_of_floats(a, b); });
}

Value tanh(Value x) {
  return on_float("tanh", x, [](Value a) {
    const Value grown = expm1(2 * min(20, abs(a)));
    return negate_if(has_sign(a), grown / (grown + 2));
  });
}

}  // namespace randjit
