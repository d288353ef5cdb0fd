#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace randjit {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using f32 = float;
using f64 = double;

/// IEEE binary16, as its bit pattern.
enum class f16 : u16 {};
/// bfloat16, as its bit pattern.
enum class bf16 : u16 {};

/// The floats of 8 bits have 5 or 4 bits of exponent, and the second has no infinities.
enum class DType : u8 {
  boolean,
  u8,
  u16,
  u32,
  u64,
  i8,
  i16,
  i32,
  i64,
  f8e5m2,
  f8e4m3fn,
  f16,
  bf16,
  f32,
  f64
};

namespace detail {

struct DTypeRow {
  enum class Kind : u8 { boolean, unsigned_integer, signed_integer, real };

  std::string_view name;
  std::string_view numpy_name;
  Kind kind;
  u8 size;
  /// Of a float, without the hidden bit. The sign and the exponent take the rest.
  u8 fraction_bits = 0;
  /// NumPy's `dtype.kind`, which is V for a type that NumPy itself lacks.
  char numpy_kind = "buif"[static_cast<int>(kind)];
};

/// In the order of `DType`.
inline constexpr auto dtype_rows = [] {
  using enum DTypeRow::Kind;
  return std::to_array<DTypeRow>({
      {"bool", "bool_", boolean, 1},
      {"u8", "uint8", unsigned_integer, 1},
      {"u16", "uint16", unsigned_integer, 2},
      {"u32", "uint32", unsigned_integer, 4},
      {"u64", "uint64", unsigned_integer, 8},
      {"i8", "int8", signed_integer, 1},
      {"i16", "int16", signed_integer, 2},
      {"i32", "int32", signed_integer, 4},
      {"i64", "int64", signed_integer, 8},
      {"f8e5m2", "float8_e5m2", real, 1, 2, 'V'},
      {"f8e4m3fn", "float8_e4m3fn", real, 1, 3, 'V'},
      {"f16", "float16", real, 2, 10},
      {"bf16", "bfloat16", real, 2, 7, 'V'},
      {"f32", "float32", real, 4, 23},
      {"f64", "float64", real, 8, 52},
  });
}();

constexpr const DTypeRow& row_of(DType type) { return dtype_rows[static_cast<u8>(type)]; }

}  // namespace detail

inline constexpr auto all_dtypes = [] {
  std::array<DType, detail::dtype_rows.size()> all{};
  for (std::size_t n = 0; n < all.size(); ++n) all[n] = static_cast<DType>(n);
  return all;
}();

/// Bytes in memory. A boolean takes one.
constexpr int size_of(DType type) { return detail::row_of(type).size; }

constexpr bool is_unsigned(DType type) {
  return detail::row_of(type).kind == detail::DTypeRow::Kind::unsigned_integer;
}
constexpr bool is_signed(DType type) {
  return detail::row_of(type).kind == detail::DTypeRow::Kind::signed_integer;
}
constexpr bool is_integer(DType type) { return is_unsigned(type) || is_signed(type); }
constexpr bool is_float(DType type) {
  return detail::row_of(type).kind == detail::DTypeRow::Kind::real;
}
/// A float that is only stored, and computes as f32.
constexpr bool is_half(DType type) { return is_float(type) && size_of(type) < 4; }

/// One of those that has 8 bits.
constexpr bool is_quarter(DType type) { return is_float(type) && size_of(type) == 1; }

constexpr int bits_of(DType type) { return 8 * size_of(type); }

/// The unsigned integer type of the same size.
constexpr DType unsigned_of(DType type) {
  switch (size_of(type)) {
    case 1: return DType::u8;
    case 2: return DType::u16;
    case 4: return DType::u32;
    default: return DType::u64;
  }
}

/// The signed integer type of the same size.
constexpr DType signed_of(DType type) {
  return static_cast<DType>(static_cast<int>(unsigned_of(type)) + 4);
}

/// The bit pattern of an integer type's largest value.
constexpr u64 max_bits(DType type) {
  return ~u64{0} >> (64 - bits_of(type) + (is_signed(type) ? 1 : 0));
}

/// The bit pattern of an integer type's smallest value.
constexpr u64 min_bits(DType type) { return is_signed(type) ? max_bits(type) + 1 : 0; }

namespace detail {
/// A float type's least normal number is 2 to this power.
constexpr int least_exponent(DType type) {
  return 2 - (1 << (bits_of(type) - row_of(type).fraction_bits - 2));
}

/// The largest finite number of a float type of 8 bits.
constexpr f64 largest_quarter(DType type) { return type == DType::f8e5m2 ? 57344 : 448; }

/// The type in which real draws and parameters are computed for an output of `dtype`.
constexpr DType working_type(DType dtype) { return dtype == DType::f64 ? DType::f64 : DType::f32; }
}  // namespace detail

std::string_view name_of(DType type);

/// Accepts randjit's names (`f32`) and NumPy's (`float32`), in any letter case.
DType parse_dtype(std::string_view name);

template <class T>
consteval DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_same_v<T, f16>) {
    return DType::f16;
  } else if constexpr (std::is_same_v<T, bf16>) {
    return DType::bf16;
  } else if constexpr (std::is_same_v<T, f32>) {
    return DType::f32;
  } else if constexpr (std::is_same_v<T, f64>) {
    return DType::f64;
  } else {
    static_assert(std::is_integral_v<T>, "not an element type");
    constexpr std::array by_size{DType::u8, DType::u16, DType::u32, DType::u32, DType::u64};
    constexpr DType type = by_size[sizeof(T) / 2];
    return std::is_signed_v<T> ? signed_of(type) : type;
  }
}

}  // namespace randjit
