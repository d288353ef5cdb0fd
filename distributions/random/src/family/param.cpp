#include "randjit/distributions/param.hpp"
#include "randjit/distributions/rounding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace randjit {
namespace {

/// Whether `given` is one more than the largest value of `type`, which is i64 or u64.
Value is_past_the_end(Value given, DType type) {
  if (is_float(given.type())) return cast<f64>(given) == (type == DType::u64 ? 0x1p64 : 0x1p63);
  return given.type() == DType::u64 && type == DType::i64 ? given == u64{1} << 63 : Value(false);
}

}  // namespace

std::string Domain::to_string() const {
  return fmt::format("{}{}, {}{}", includes_low ? '[' : '(', low, high, includes_high ? ']' : ')');
}

Param Param::defaults_to(Scalar value) const {
  Param param = for_example(value);
  param.default_value = value;
  return param;
}

Param Param::for_example(Scalar value) const {
  Param param = *this;
  param.example = value;
  return param;
}

Param Param::as(DType received_type) const {
  Param param = *this;
  param.type = received_type;
  return param;
}

Param Param::as(Bound end) const {
  Param param = *this;
  param.bound = end;
  return param;
}

DType Param::passed_as(Scalar number, DType dtype) const {
  const DType wanted = bound == Bound::none ? type_for(dtype) : DType::f64;
  // The end of a whole range of integers does not fit, and a long integer would lose its digits.
  const bool is_long =
      raw_tensors && is_float(wanted) && std::abs(number.real()) >= least_long_integer;
  return number.fits(wanted) && !is_long ? wanted : number.type();
}

std::string Param::allowed(DType dtype) const {
  const DType wanted = type_for(dtype);
  if (range_end == RangeEnd::past_last) {
    return wanted == DType::u64 ? "a whole number from 1 to 2^64"
                                : "a whole number from -2^63 + 1 to 2^63";
  }
  if (is_integer(wanted)) {
    return fmt::format("a whole number in {} that fits {}", domain.to_string(), name_of(wanted));
  }
  return fmt::format("in {}{}", domain.to_string(), wanted == DType::f32 ? ", also as f32" : "");
}

Value Param::receive(Value given, DType dtype) const {
  const bool is_fine = !is_float(given.type()) || given.type() == DType::f64;
  const DType wanted = bound != Bound::none && is_fine ? DType::f64 : type_for(dtype);
  const Value converted = cast(wanted, given);
  if (range_end != RangeEnd::past_last) return converted;
  return select(is_past_the_end(given, wanted), Value::from_bits(wanted, min_bits(wanted)),
                converted);
}

Value Param::accepts(Value given, DType dtype) const {
  const DType wanted = type_for(dtype);
  const Value received = cast(wanted, given);
  // The number must be in range both as given and after rounding.
  const auto contains = [&](const Value& value) {
    const Value number =
        cast(value.type() == DType::f32 && wanted == DType::f32 ? DType::f32 : DType::f64, value);
    return (domain.includes_low ? number >= domain.low : number > domain.low) &&
           (domain.includes_high ? number <= domain.high : number < domain.high);
  };
  const Value in_range = contains(given) && contains(received);
  if (is_float(wanted)) return in_range;
  const Value whole = in_range && cast<f64>(received) == cast<f64>(given);
  const Value past = is_past_the_end(given, wanted);
  if (range_end != RangeEnd::past_last) return whole && !past;
  return past || (whole && received != Value::from_bits(wanted, min_bits(wanted)));
}

Param finite(std::string name) { return {std::move(name)}; }
Param positive(std::string name) { return {std::move(name), {.low = 0}}; }

Param positive_or_infinite(std::string name) {
  return {std::move(name), {.low = 0, .includes_high = true}};
}

Param at_least(std::string name, f64 low) {
  return {std::move(name), {.low = low, .includes_low = true}, std::max(low, 1.0)};
}

Param between(std::string name, f64 low, f64 high) {
  return {std::move(name), {low, high, true, true}, std::min(std::max(low, 1.0), high)};
}

Constraint median_fits(std::vector<std::string> params,
                       std::function<Value(std::span<const Value>)> median) {
  return {std::move(params), "the median result must fit the dtype",
          [median = std::move(median)](std::span<const Value> values, DType dtype) {
            const Value typical = median(values);
            if (is_quarter(dtype)) return abs(cast<f64>(typical)) <= reach_of(dtype);
            if (is_float(dtype)) return is_finite(cast(dtype, typical));
            const Value wide = cast<f64>(typical);
            return wide >= Scalar::from_bits(dtype, min_bits(dtype)).real() &&
                   wide <= static_cast<f64>(max_bits(dtype));
          }};
}

}  // namespace randjit
