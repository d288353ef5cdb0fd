#pragma once

#include <bit>
#include <concepts>
#include <string>

#include "randjit/core/dtype.hpp"

namespace randjit {

/// A number on the host. Integers stay exact over the whole of i64 and u64.
class Scalar {
 public:
  constexpr Scalar() = default;
  template <std::floating_point T>
  constexpr Scalar(T value) : bits_(std::bit_cast<u64>(static_cast<f64>(value))) {}
  template <std::integral T>
  constexpr Scalar(T value)
      : type_(std::is_signed_v<T> ? DType::i64 : DType::u64), bits_(static_cast<u64>(value)) {}

  /// The number that `bits` encodes in `type`.
  static Scalar from_bits(DType type, u64 bits);

  /// f64, i64 or u64.
  constexpr DType type() const { return type_; }
  constexpr u64 bits() const { return bits_; }

  /// The nearest double.
  constexpr f64 real() const {
    if (type_ == DType::f64) return std::bit_cast<f64>(bits_);
    return type_ == DType::i64 ? static_cast<f64>(static_cast<i64>(bits_))
                               : static_cast<f64>(bits_);
  }

  /// Whether `type` takes this number: any number for a float type, else whole and in range.
  bool fits(DType type) const;

  /// The bit pattern after a cast to `type`, by the IR's rules.
  u64 bits_as(DType type) const;

  std::string to_string() const;

 private:
  DType type_ = DType::f64;
  u64 bits_ = 0;
};

}  // namespace randjit
