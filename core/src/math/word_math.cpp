#include "randjit/core/word_math.hpp"

#include <numbers>

#include "coefficients.hpp"
#include "randjit/core/detail/bare_math.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit {
namespace {

using std::numbers::ln2;

constexpr u32 one_f32 = 0x3f800000;
constexpr u64 one_f64 = 0x3ff0000000000000;

void require_word(std::string_view function, Value word) {
  if (word.is_literal() || (word.type() != DType::u32 && word.type() != DType::u64)) {
    detail::reject("{} got {}; it takes a u32 or u64 word", function,
                   word.is_literal() ? "a literal" : name_of(word.type()));
  }
}

// Both logarithms write u as 2^-k (1 + x/2) with x in [-1, 0), so that nothing cancels. Read as a
// signed integer, the word gives 2u below a half and x itself from there on, with all its digits.

Value neg_log_f32(Value word, const fitted::Polynomial& polynomial, f64 factor) {
  const Value start = fma(cast<f32>(bitcast<i32>(word)), 0x1p-31, 0x1p-32);
  const Value bits = bitcast<u32>(assume_number(start));
  const Value k_field = ~min(bits, one_f32) & one_f32;
  const Value mantissa = bitcast<i32>(bits + k_field);
  const Value lowered = bitcast<i32>(assume_number(bitcast<f32>(mantissa) - 2));
  // As integers, negative floats come first and in order of magnitude.
  const Value x = bitcast<f32>(min(mantissa, lowered));
  return polynomial.times_x_plus(x, cast<f32>(bitcast<i32>(k_field)) * (factor * ln2 * 0x1p-23));
}

Value neg_log_f64(Value word, f64 factor) {
  const Value low = bitcast<f64>(join(low_half(word), 0x3f400000)) - (0x1p-11 - 0x1p-64);
  const Value start = fma(cast<f64>(bitcast<i32>(high_half(word))), 0x1p-31, low);
  const Value bits = bitcast<u64>(assume_number(start));
  const Value upper = start < 0;
  const Value k_field = select(upper, 0, ~bits & one_f64);
  const Value x = bitcast<f64>(bits + k_field) - select(upper, 0.0, 2.0);
  const Value z = x / (x + 4);
  const Value offset_k = bitcast<f64>((k_field >> 52) | 0x4330000000000000);
  const Value whole = fma(offset_k, factor * ln2, -0x1p52 * factor * ln2);
  return fma(z, fitted::unit_atanh(z * z, -2 * factor), whole);
}

/// The angle in half turns, strictly between -1/2 and 1/2.
Value half_turns(Value word) {
  if (word.type() == DType::u32) {
    return fma(cast<f32>(bitcast<i32>(word & 0x7fffff80)), 0x1p-31, 0x1p-25 - 0.5);
  }
  return bitcast<f64>((word >> 11) | (one_f64 | 1)) - 1.5;
}

/// The cosine and sine of x half turns, for x within 1/2 of 0.
std::array<Value, 2> on_right_half(Value x) {
  // This vanishes with the cosine, which so keeps its relative accuracy.
  const Value gap = fma(-x, x, 0.25);
  return {gap * fitted::half_turn_cos(gap), x * fitted::half_turn_sin(gap)};
}

std::array<Value, 2> on_circle(Value radius, Value word) {
  const Value sign = word & min_bits(signed_of(word.type()));
  const auto [cosine, sine] = on_right_half(half_turns(word));
  radius = bitcast(radius.type(), bitcast(word.type(), assume_number(radius)) | sign);
  return {assume_number(radius * cosine), assume_number(radius * sine)};
}

}  // namespace

Value detail::bare_cotpi(Value x) {
  const auto [cosine, sine] = on_right_half(x);
  return cosine / sine;
}

Value neg_log_unit(Value word) {
  require_word("neg_log_unit", word);
  return assume_number(word.type() == DType::u32 ? neg_log_f32(word, fitted::unit_log, 1)
                                                 : neg_log_f64(word, 1));
}

std::array<Value, 2> unit_circle(Value word) {
  require_word("unit_circle", word);
  return on_circle(constant(word.type() == DType::u32 ? DType::f32 : DType::f64, 1), word);
}

std::array<Value, 2> box_muller(Value radius_word, Value angle_word) {
  require_word("box_muller", radius_word);
  const Value square = radius_word.type() == DType::u32
                           ? neg_log_f32(radius_word, fitted::radius_log, 2)
                           : neg_log_f64(radius_word, 2);
  return on_circle(sqrt(square), angle_word.as(radius_word.type()));
}

}  // namespace randjit
