// How a sampler's result becomes the output's dtype, and how bounds are rounded into it.

#include "randjit/distributions/rounding.hpp"

#include <fmt/format.h>

#include "randjit/core/detail/checks.hpp"
#include "randjit/core/detail/evaluate.hpp"

namespace randjit {

Value saturated(Value integer, DType dtype) {
  const DType from = integer.type();
  if (max_bits(dtype) < max_bits(from)) integer = min(integer, max_bits(dtype));
  if (is_signed(from) && (is_unsigned(dtype) || size_of(dtype) < size_of(from))) {
    integer = max(integer, constant(from, Scalar::from_bits(dtype, min_bits(dtype))));
  }
  return cast(dtype, integer);
}

Value fits_in(DType dtype, Value number) {
  const DType from = number.type();
  if (is_float(from)) {
    number = cast(detail::working_type(from), number);
    const f64 least = Scalar::from_bits(dtype, min_bits(dtype)).real();
    // Where least - 1 rounds to least, no float lies between the two.
    return (number > least - 1 || number == least) && number < detail::first_beyond(dtype);
  }
  if (is_signed(from) && is_signed(dtype) && size_of(dtype) < size_of(from)) {
    return bitcast(unsigned_of(from), number + min_bits(dtype)) <= max_bits(unsigned_of(dtype));
  }
  if (max_bits(dtype) < max_bits(from)) return cast(unsigned_of(from), number) <= max_bits(dtype);
  return is_signed(from) && is_unsigned(dtype) ? number >= 0 : Value(true);
}

Value invalid_value(DType type) {
  if (is_float(type)) return Value::from_bits(type, detail::canonical_nan(type));
  if (type == DType::boolean) return false;
  return Value::from_bits(type, is_signed(type) ? min_bits(type) : max_bits(type));
}

Value to_stored(Value result, DType dtype) {
  const DType from = result.type();
  result = result.as(from);
  if (is_integer(dtype) && from != DType::boolean) {
    const auto message = [&] {
      return fmt::format("a result is {}; it must fit the dtype, {}", detail::shown(result),
                         name_of(dtype));
    };
    detail::require(fits_in(dtype, result), message, std::array{result});
  }
  return cast(dtype, result);
}

u64 largest_whole(DType type) {
  if (is_float(type)) return u64{2} << detail::row_of(type).fraction_bits;
  return type == DType::boolean ? 1 : max_bits(type);
}

f64 reach_of(DType type) {
  if (type == DType::f16 || type == DType::f8e5m2) return 65536;
  return type == DType::f8e4m3fn ? 480 : std::numeric_limits<f64>::infinity();
}

Value round_up_to(DType dtype, Value bound, bool strictly) {
  const DType type = bound.type();
  if (dtype == type && !strictly) return bound;
  const Value nearest = assume_number(cast(dtype, bound));
  const Value widened = cast(type, nearest);
  const Value bits = bitcast(unsigned_of(dtype), nearest);
  const Value next = select(widened == 0, 1, select(widened > 0, bits + 1, bits - 1));
  const Value too_low = strictly ? widened <= bound : widened < bound;
  const Value found = select(too_low, cast(type, bitcast(dtype, next)), widened);
  if (dtype != DType::f8e4m3fn) return assume_number(found);
  // It has NaN where the others have their infinities.
  return assume_number(
      select(is_nan(found), copysign(std::numeric_limits<f64>::infinity(), bound), found));
}

Value round_down_to(DType dtype, Value bound, bool strictly) {
  if (dtype == bound.type() && !strictly) return bound;
  // Subtracting from zero, unlike negating, never gives -0.
  return assume_number(0 - round_up_to(dtype, -bound, strictly));
}

}  // namespace randjit
