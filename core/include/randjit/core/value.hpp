#pragma once

#include <atomic>
#include <initializer_list>
#include <span>
#include <vector>

#include "randjit/core/scalar.hpp"

namespace randjit {

namespace detail {
class Builder;
/// While it is zero, assigning a Value is a plain copy.
extern std::atomic<int> traces_in_process;
}  // namespace detail

namespace on_lines {
/// Leads argument-dependent lookup from a `Line` to the functions of line.hpp.
struct Tag {};
}  // namespace on_lines

/// An immutable value of a kernel. It carries its type at run time, so one function serves f32 and
/// f64. Operands must have one type, which a C++ literal takes from the other operand.
///
/// Operations on constants give constants, with or without a kernel being traced, so any function
/// of Values also runs on the host and gives the kernels' bits there.
class Value : public on_lines::Tag {
 public:
  Value() = default;
  template <class T>
    requires std::is_arithmetic_v<T>
  Value(T literal) : type_(Scalar(literal).type()), bits_(Scalar(literal).bits()) {
    if constexpr (std::is_same_v<T, bool>) {
      type_ = DType::boolean;
      kind_ = Kind::constant;
    }
  }

  Value(const Value&) = default;
  /// Assigning happens while tracing, whether or not a unit would get there. So a Value that is
  /// assigned in a branch or a loop may not be used after it.
  Value& operator=(const Value& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    type_ = other.type_;
    kind_ = other.kind_;
    assigned_in_ = other.assigned_in_;
    trace_ = other.trace_;
    bits_ = other.bits_;
    if (detail::traces_in_process.load(std::memory_order_relaxed) != 0) mark_assigned();
    return *this;
  }

  /// The constant with this bit pattern.
  static Value from_bits(DType type, u64 bits);

  /// A literal reports f64, i64 or u64.
  DType type() const { return type_; }
  bool is_literal() const { return kind_ == Kind::literal; }
  bool is_constant() const { return kind_ != Kind::traced; }
  /// A constant's bit pattern.
  u64 bits() const;
  /// A constant's number.
  Scalar scalar() const { return Scalar::from_bits(type_, bits()); }

  /// This value, which must have `type` or be a literal that `type` takes.
  Value as(DType type) const;

  /// Whether both name the same constant or the same result.
  bool same_as(const Value& other) const {
    return type_ == other.type_ && kind_ == other.kind_ && bits_ == other.bits_ &&
           (is_constant() || trace_ == other.trace_);
  }

 private:
  friend class detail::Builder;
  enum class Kind : u8 { literal, constant, traced };

  void mark_assigned();
  void require_current() const;

  DType type_ = DType::i64;
  Kind kind_ = Kind::literal;
  /// A region of the trace, or 0.
  u16 assigned_in_ = 0;
  u32 trace_ = 0;
  u64 bits_ = 0;
};

/// A Value whose type is checked to be `T`.
template <class T>
class Val : public Value {
 public:
  Val(const Value& value) : Value(value.as(dtype_of<T>())) {}
  template <class Literal>
    requires std::is_arithmetic_v<Literal>
  Val(Literal literal) : Val(Value(literal)) {}
};

/// Adjacent elements held by one unit. Its width is known while tracing.
using Line = std::vector<Value>;

/// `number` as a constant of `type`. Floats round to nearest; integers must fit.
Value constant(DType type, Scalar number);

// Integers wrap. Division truncates, with x / 0 = 0, x % 0 = x and minimum / -1 = minimum.
// Floats follow IEEE 754 and are never contracted. f16 and bf16 compute in f32, then round.
Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);
Value operator%(Value a, Value b);
Value operator-(Value a);

// On integers and booleans. Both sides are always evaluated.
Value operator&(Value a, Value b);
Value operator|(Value a, Value b);
Value operator^(Value a, Value b);
Value operator~(Value a);
Value operator&&(Value a, Value b);
Value operator||(Value a, Value b);
Value operator!(Value a);

// The count has any integer type and is taken modulo the width.
Value operator<<(Value a, Value count);
Value operator>>(Value a, Value count);
Value rotl(Value a, Value count);

Value operator==(Value a, Value b);
Value operator!=(Value a, Value b);
Value operator<(Value a, Value b);
Value operator<=(Value a, Value b);
Value operator>(Value a, Value b);
Value operator>=(Value a, Value b);

Value select(Value condition, Value if_true, Value if_false);
/// `line[index]`, for an index within the line.
Value pick(std::span<const Value> line, Value index);
/// `a < b ? a : b`, so `b` when either is NaN.
Value min(Value a, Value b);
/// `b < a ? a : b`, so `b` when either is NaN.
Value max(Value a, Value b);
/// Keeps a NaN `x`.
Value clamp(Value x, Value low, Value high);
Value abs(Value a);

/// The upper half of the double-width product.
Value mul_hi(Value a, Value b);
Value leading_zeros(Value a);
Value popcount(Value a);
/// The u64 with these u32 halves.
Value join(Value low, Value high);
Value low_half(Value word);
Value high_half(Value word);

/// a * b + c, rounded once.
Value fma(Value a, Value b, Value c);
Value sqrt(Value a);
Value floor(Value a);
Value ceil(Value a);
Value trunc(Value a);
Value round_even(Value a);
Value is_nan(Value a);
Value is_finite(Value a);
Value copysign(Value magnitude, Value sign);

/// Floats round to nearest, and reach the narrower ones through f32. Those of 8 bits take a finite
/// number that is too large as their largest, and f8e4m3fn takes an infinity as NaN.
/// A float becomes an integer by
/// truncating and saturating, with NaN giving 0. Integers wrap. Nonzero is true.
Value cast(DType type, Value a);
/// Reinterprets bits. A NaN that arithmetic made reads as the positive quiet NaN, here and in
/// memory.
Value bitcast(DType type, Value a);
/// Promises that `a` is not NaN, which spares a bitcast or store the work above. If it is NaN
/// after all, only the sign and payload bits are unspecified.
Value assume_number(Value a);

template <class T>
Value cast(Value a) {
  return cast(dtype_of<T>(), a);
}
template <class T>
Value bitcast(Value a) {
  return bitcast(dtype_of<T>(), a);
}

}  // namespace randjit
