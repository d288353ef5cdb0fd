#include "quarter.hpp"

#include <cmath>

#include "randjit/core/detail/evaluate.hpp"

namespace randjit::detail {
namespace {

constexpr u32 sign_bit = 0x80;
constexpr u32 e5m2_infinity = 0x7C;

struct Format {
  explicit Format(DType type)
      : fraction_bits(row_of(type).fraction_bits),
        dropped_bits(23 - fraction_bits),
        rebias((126 + least_exponent(type)) << fraction_bits),
        least_step(std::ldexp(1, least_exponent(type) - fraction_bits)) {}

  u32 fraction_bits;
  u32 dropped_bits;
  /// The difference of the exponents' biases, in the narrow type's place.
  u32 rebias;
  f64 least_step;
};

}  // namespace

Value narrow_to_quarter(DType type, Value single) {
  const Format format(type);
  const Value size = assume_number(min(abs(single), largest_quarter(type)));
  const Value bits = bitcast<u32>(size);
  const Value to_even = (bits >> format.dropped_bits) & 1;
  const Value normal =
      ((bits + ((1 << (format.dropped_bits - 1)) - 1) + to_even) >> format.dropped_bits) -
      format.rebias;
  // Beside this number, f32 has the subnormals' steps.
  const Value rounder = constant(DType::f32, format.least_step * 0x1p23);
  const Value subnormal = bitcast<u32>(assume_number(size + rounder)) - bitcast<u32>(rounder);
  Value code = select(size < format.least_step * (1 << format.fraction_bits), subnormal, normal);
  if (type == DType::f8e5m2) code = select(is_finite(single), code, e5m2_infinity);
  code = code | ((bitcast<u32>(assume_number(single)) >> 24) & sign_bit);
  const Value is_held = type == DType::f8e5m2 ? !is_nan(single) : is_finite(single);
  return bitcast(type, cast<u8>(select(is_held, code, canonical_nan(type))));
}

Value widen_quarter(Value quarter) {
  const DType type = quarter.type();
  const Format format(type);
  const Value bits = cast<u32>(bitcast<u8>(quarter));
  const Value code = bits & (sign_bit - 1);
  const Value subnormal =
      bitcast<u32>(assume_number(cast<f32>(cast<i32>(code)) * format.least_step));
  Value size = select(code < 1 << format.fraction_bits, subnormal,
                      (code + format.rebias) << format.dropped_bits);
  if (type == DType::f8e5m2) size = select(code == e5m2_infinity, 0x7F80'0000, size);
  const Value is_number = code <= (type == DType::f8e5m2 ? e5m2_infinity : sign_bit - 2);
  return bitcast<f32>(
      select(is_number, size | ((bits & sign_bit) << 24), canonical_nan(DType::f32)));
}

}  // namespace randjit::detail
