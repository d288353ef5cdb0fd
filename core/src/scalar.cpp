#include "randjit/core/scalar.hpp"

#include <fmt/format.h>

#include <cmath>

#include "randjit/core/detail/evaluate.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/value.hpp"

namespace randjit {
namespace {

u64 converted(DType to, DType from, u64 bits) {
  if (!is_quarter(to) && !is_quarter(from)) return detail::convert(to, from, bits);
  return cast(to, Value::from_bits(from, bits)).bits();
}

}  // namespace

Scalar Scalar::from_bits(DType type, u64 bits) {
  if (is_signed(type)) return detail::sign_extend(type, bits);
  if (!is_float(type)) return bits;
  const detail::DefaultFloatEnv float_env;
  return std::bit_cast<f64>(converted(DType::f64, type, bits));
}

bool Scalar::fits(DType type) const {
  if (is_float(type)) return true;
  const u64 largest = type == DType::boolean ? 1 : max_bits(type);
  const i64 smallest = is_signed(type) ? detail::sign_extend(type, min_bits(type)) : 0;
  if (type_ == DType::f64) {
    const detail::DefaultFloatEnv float_env;
    const f64 number = real();
    return number == std::floor(number) && number >= static_cast<f64>(smallest) &&
           number < detail::first_beyond(type);
  }
  const bool negative = type_ == DType::i64 && static_cast<i64>(bits_) < 0;
  return negative ? static_cast<i64>(bits_) >= smallest : bits_ <= largest;
}

u64 Scalar::bits_as(DType type) const {
  const detail::DefaultFloatEnv float_env;
  return converted(type, type_, bits_);
}

std::string Scalar::to_string() const {
  const detail::DefaultFloatEnv float_env;
  if (type_ == DType::f64) return fmt::format("{}", real());
  return type_ == DType::i64 ? std::to_string(static_cast<i64>(bits_)) : std::to_string(bits_);
}

}  // namespace randjit
