#pragma once

#include "randjit/core/detail/ir.hpp"

namespace randjit::detail {

/// The meaning of each arithmetic operation, for both the interpreter and constant folding.
/// Values are bit patterns, zero above their width. `from` is the first operand's type.
/// The caller holds a `DefaultFloatEnv`.
u64 evaluate(Op op, DType result, DType from, u64 a, u64 b = 0, u64 c = 0);

/// A cast between any two types, through f32 where one is f16 or bf16.
u64 convert(DType to, DType from, u64 bits);

/// The NaN that arithmetic leaves in memory: positive, quiet, with no payload.
constexpr u64 canonical_nan(DType type) {
  if (type == DType::f8e4m3fn) return max_bits(DType::i8);
  const int quiet_bit = row_of(type).fraction_bits - 1;
  return max_bits(signed_of(type)) >> quiet_bit << quiet_bit;
}

/// The least whole number above a boolean's or an integer type's range. It is a power of two, so
/// every float type that reaches it holds it exactly, unlike the type's maximum.
constexpr f64 first_beyond(DType type) {
  return type == DType::boolean ? 2 : 2 * static_cast<f64>((max_bits(type) >> 1) + 1);
}

constexpr u64 truncate_to(DType type, u64 bits) {
  return type == DType::boolean ? bits & 1 : bits & max_bits(unsigned_of(type));
}

constexpr i64 sign_extend(DType type, u64 bits) {
  const int spare = 64 - bits_of(type);
  return static_cast<i64>(bits << spare) >> spare;
}

}  // namespace randjit::detail
