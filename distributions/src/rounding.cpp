#include "randjit/distributions/rounding.hpp"

#include "randjit/core/detail/evaluate.hpp"

namespace randjit {
namespace {

Value saturate(Value integer, DType dtype) {
  const DType from = integer.type();
  if (max_bits(dtype) < max_bits(from)) integer = min(integer, max_bits(dtype));
  if (is_signed(from) && (is_unsigned(dtype) || size_of(dtype) < size_of(from))) {
    integer = max(integer, constant(from, Scalar::from_bits(dtype, min_bits(dtype))));
  }
  return cast(dtype, integer);
}

}  // namespace

Value invalid_value(DType type) {
  if (is_float(type)) return Value::from_bits(type, detail::canonical_nan(type));
  if (type == DType::boolean) return false;
  return Value::from_bits(type, is_signed(type) ? min_bits(type) : max_bits(type));
}

Value to_stored(Value result, DType dtype) {
  const DType from = result.type();
  result = result.as(from);
  if (from == dtype || from == DType::boolean || (is_float(from) && is_float(dtype))) {
    return cast(dtype, result);
  }
  const Value stored =
      is_integer(from) && is_integer(dtype) ? saturate(result, dtype) : cast(dtype, result);
  // Saturating takes one signed type's minimum to another's, unless that is wider.
  if (is_unsigned(from) || (is_signed(from) && is_signed(dtype) && size_of(dtype) <= size_of(from)))
    return stored;
  return select(is_float(from) ? is_nan(result) : result == invalid_value(from),
                invalid_value(dtype), stored);
}

u64 largest_whole(DType type) {
  switch (type) {
    case DType::boolean: return 1;
    case DType::bf16: return u64{1} << 8;
    case DType::f16: return u64{1} << 11;
    case DType::f32: return u64{1} << 24;
    case DType::f64: return u64{1} << 53;
    default: return max_bits(type);
  }
}

Value round_up_to(DType dtype, Value bound, bool strictly) {
  const DType type = bound.type();
  if (dtype == type && !strictly) return bound;
  const Value nearest = assume_number(cast(dtype, bound));
  const Value widened = cast(type, nearest);
  const Value bits = bitcast(unsigned_of(dtype), nearest);
  const Value next = select(widened == 0, 1, select(widened > 0, bits + 1, bits - 1));
  const Value too_low = strictly ? widened <= bound : widened < bound;
  return assume_number(select(too_low, cast(type, bitcast(dtype, next)), widened));
}

Value round_down_to(DType dtype, Value bound, bool strictly) {
  if (dtype == bound.type() && !strictly) return bound;
  // Subtracting from zero, unlike negating, never gives -0.
  return assume_number(0 - round_up_to(dtype, -bound, strictly));
}

}  // namespace randjit
