#include <numbers>

#include "coefficients.hpp"
#include "format.hpp"
#include "randjit/core/control.hpp"
#include "randjit/core/math.hpp"

namespace randjit {

using namespace math;

namespace {

/// An angle as whole quarter turns, of which the low two bits count, plus at most about pi/4.
struct Angle {
  Value quarters;
  Wide rest;
};

/// The binary digits of 2/pi, with the point after the first word.
constexpr std::array<u64, 20> two_over_pi{
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

/// 192 digits of 2/pi from position `start`, which is within the first `reach` words.
std::array<Value, 3> digits_from(Value start, std::size_t reach) {
  const auto word = [&](std::size_t n) {
    Line choices;
    for (const u64 digits : std::span(two_over_pi).subspan(n, reach)) {
      choices.push_back(constant(DType::u64, digits));
    }
    return pick(choices, start >> 6);
  };
  const auto shifted = [&](std::size_t n) {
    return (word(n) << start) | (word(n + 1) >> 1 >> ~start);
  };
  return {shifted(0), shifted(1), shifted(2)};
}

/// Payne and Hanek's reduction: only a window of 2/pi matters to the product modulo 4.
Angle reduce_huge(Value x) {
  const Value bits = raw_bits(abs(cast<f64>(x)));
  const Value mantissa = (bits & ((u64{1} << 52) - 1)) | (u64{1} << 52);
  const auto window = digits_from((bits >> 52) - 1013, x.type() == DType::f32 ? 3 : 17);
  const Value partial = mantissa * window[1];
  const Value low = partial + mul_hi(mantissa, window[2]);
  const Value high = mantissa * window[0] + mul_hi(mantissa, window[1]) + cast<u64>(low < partial);

  const auto part = [](Value digits, f64 weight) { return cast<f64>(digits) * weight; };
  Wide fraction = exact_sum(part(bitcast<i64>(high << 2) >> 12, 0x1p-53),
                            part(((high & 0x3ff) << 43) | (low >> 21), 0x1p-106));
  fraction = exact_sum(fraction.high, fraction.low + part(low & 0x1fffff, 0x1p-127));
  const Wide rest = fraction * wide_pi(DType::f64);
  const Value leading = cast(x.type(), rest.high);
  const Value trailing = cast(x.type(), (rest.high - cast<f64>(leading)) + rest.low);
  const Value quarters = cast(unsigned_of(x.type()), (high + (u64{1} << 61)) >> 62);
  return {negate_if(x < 0, quarters), {negate_if(x < 0, leading), negate_if(x < 0, trailing)}};
}

/// Cody and Waite's reduction, with pi/2 in three parts.
Angle reduce_moderate(Value x) {
  const Value shifted = fma(x, 2 * std::numbers::inv_pi, rounder(x));
  const Value n = shifted - rounder(x);
  const Wide pi = wide_pi(x.type());
  const Wide second = exact_product(n, pi.low * -0.5);
  const Wide rest = exact_sum(fma(n, pi.high * -0.5, x), second.high);
  const Value third = for_type(x, 0x1.ee59dap-50, 0x1.f1976b7ed8fbcp-110);
  return {raw_bits(shifted), exact_sum(rest.high, fma(n, third, rest.low + second.low))};
}

Angle from_radians(Value x) {
  const Value huge = abs(x) > for_type(x, 0x1p15, 0x1p30) && is_finite(x);
  if (huge.is_constant()) return huge.bits() != 0 ? reduce_huge(x) : reduce_moderate(x);
  const Angle moderate = reduce_moderate(x);
  Var quarters(moderate.quarters);
  Var high(moderate.rest.high);
  Var low(moderate.rest.low);
  rarely(huge, [&] {
    const Angle angle = reduce_huge(x);
    quarters = angle.quarters;
    high = angle.rest.high;
    low = angle.rest.low;
  });
  return {quarters, {high, low}};
}

Angle from_half_turns(Value x) {
  const Value within_turn = fma(round_even(x * 0.5), -2, x);
  const Value shifted = fma(within_turn, 2, rounder(x));
  const Value rest = fma(shifted - rounder(x), -0.5, within_turn);
  const Wide pi = wide_pi(x.type());
  const Wide product = exact_product(rest, pi.high);
  return {raw_bits(shifted), {product.high, fma(rest, pi.low, product.low)}};
}

Value sine(const Angle& angle) {
  const auto [x, low] = angle.rest;
  const Value z = x * x;
  const Value near_sine = x + fma(x * z, fitted::sin_curve(z), low);
  const Value near_cosine = 1 + fma(z, fitted::cos_curve(z), -x * low);
  return negate_if((angle.quarters & 2) != 0,
                   select((angle.quarters & 1) != 0, near_cosine, near_sine));
}

Value cosine(const Angle& angle) { return sine({angle.quarters + 1, angle.rest}); }

/// A sine's zero has the sign of its argument.
Value signed_sine(Value x, const Angle& angle) {
  const Value result = sine(angle);
  return select(result == 0, x * 0, result);
}

Value atan2_of_floats(Value y, Value x) {
  const Value steep = abs(y) > abs(x);
  const Value quotient = select(steep, abs(x), abs(y)) / select(steep, abs(y), abs(x));
  const Value t = select(y == 0, 0, select(abs(x) == abs(y), 1, quotient));
  const Value z = t * t;
  const Value least = fma(t * z, fitted::atan_curve(z), t);

  const Value half_turns = select(steep, 0.5, cast(x.type(), has_sign(x)));
  const Wide pi = wide_pi(x.type());
  const Value rest = fma(half_turns, pi.low, negate_if(steep != has_sign(x), least));
  return select(is_nan(x), not_a_number, negate_if(has_sign(y), fma(half_turns, pi.high, rest)));
}

}  // namespace

Value sin(Value x) {
  return on_float("sin", x, [](Value a) { return signed_sine(a, from_radians(a)); });
}

Value cos(Value x) {
  return on_float("cos", x, [](Value a) { return cosine(from_radians(a)); });
}

Value tan(Value x) {
  return on_float("tan", x, [](Value a) {
    const Angle angle = from_radians(a);
    return signed_sine(a, angle) / cosine(angle);
  });
}

Value sinpi(Value x) {
  return on_float("sinpi", x, [](Value a) { return signed_sine(a, from_half_turns(a)); });
}

Value cospi(Value x) {
  // Adding 0 turns -0 into 0.
  return on_float("cospi", x, [](Value a) { return cosine(from_half_turns(a)) + 0; });
}

Value tanpi(Value x) {
  return on_float("tanpi", x, [](Value a) { return sinpi(a) / cospi(a); });
}

Value atan(Value x) {
  return on_float("atan", x, [](Value a) { return atan2_of_floats(a, constant(a.type(), 1)); });
}

Value atan2(Value y, Value x) {
  return on_floats("atan2", y, x, [](Value a, Value b) { return atan2_of_floats(a, b); });
}

}  // namespace randjit
