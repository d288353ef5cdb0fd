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

enum class DType : u8 { boolean, u8, u16, u32, u64, i8, i16, i32, i64, f16, bf16, f32, f64 };

inline constexpr std::array all_dtypes{
    DType::boolean, DType::u8,  DType::u16, DType::u32,  DType::u64, DType::i8, DType::i16,
    DType::i32,     DType::i64, DType::f16, DType::bf16, DType::f32, DType::f64};

constexpr bool is_unsigned(DType type) { return type >= DType::u8 && type <= DType::u64; }
constexpr bool is_signed(DType type) { return type >= DType::i8 && type <= DType::i64; }
constexpr bool is_integer(DType type) { return is_unsigned(type) || is_signed(type); }
constexpr bool is_float(DType type) { return type >= DType::f16; }
constexpr bool is_half(DType type) { return type == DType::f16 || type == DType::bf16; }

/// Bytes in memory. A boolean takes one.
constexpr int size_of(DType type) {
  constexpr std::array<u8, all_dtypes.size()> sizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return sizes[static_cast<u8>(type)];
}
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
