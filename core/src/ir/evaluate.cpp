#include "randjit/core/detail/evaluate.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {
namespace {

__extension__ using u128 = unsigned __int128;
__extension__ using i128 = __int128;

template <class Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, u32, u64>;

template <class Real>
Real decode(u64 bits) {
  return std::bit_cast<Real>(static_cast<BitsOf<Real>>(bits));
}

template <class Real>
u64 encode(Real value) {
  return std::isnan(value) ? canonical_nan(dtype_of<Real>()) : std::bit_cast<BitsOf<Real>>(value);
}

[[noreturn]] void reject_op(Op op, DType type) {
  reject("{} is not defined on {}", info(op).name, name_of(type));
}

f32 widen_half(DType type, u64 bits) {
  if (type == DType::bf16) return decode<f32>(bits << 16);
  const u64 sign = (bits & 0x8000) << 16;
  const u64 rest = (bits & 0x7FFF) << 13;
  if ((bits & 0x7C00) == 0x7C00) return decode<f32>(sign | rest | 0x7F800000);
  return decode<f32>(sign | rest) * 0x1p112F;
}

u64 narrow_to_half(DType type, f32 value) {
  if (std::isnan(value)) return canonical_nan(type);
  const u64 bits = encode(value);
  const auto round_off = [](u64 word, int count) {
    return (word + (u64{1} << (count - 1)) - 1 + ((word >> count) & 1)) >> count;
  };
  if (type == DType::bf16) return round_off(bits, 16);
  const u64 sign = (bits >> 16) & 0x8000;
  const f32 magnitude = std::abs(value);
  if (magnitude >= 65520.0F) return sign | 0x7C00;
  if (magnitude < 0x1p-14F) return sign | static_cast<u64>(std::nearbyint(magnitude * 0x1p24F));
  return sign | round_off(encode(magnitude) - (u64{112} << 23), 13);
}

u64 saturate(DType to, f64 value) {
  if (std::isnan(value)) return 0;
  const f64 beyond = first_beyond(to);
  if (value >= beyond) return max_bits(to);
  if (value <= (is_signed(to) ? -beyond : 0)) return min_bits(to);
  return value < 0 ? truncate_to(to, static_cast<u64>(static_cast<i64>(value)))
                   : static_cast<u64>(value);
}

template <class Number>
u64 to_float(DType to, Number value) {
  if (to == DType::f64) return encode(static_cast<f64>(value));
  const auto single = static_cast<f32>(value);
  return to == DType::f32 ? encode(single) : narrow_to_half(to, single);
}

template <class Real>
u64 evaluate_real(Op op, Real a, Real b, Real c) {
  switch (op) {
    case Op::add: return encode(a + b);
    case Op::sub: return encode(a - b);
    case Op::mul: return encode(a * b);
    case Op::div: return encode(a / b);
    case Op::neg: return encode(-a);
    case Op::abs: return encode(std::abs(a));
    case Op::sqrt: return encode(std::sqrt(a));
    case Op::floor: return encode(std::floor(a));
    case Op::round_even: return encode(std::nearbyint(a));
    case Op::fma: return encode(std::fma(a, b, c));
    case Op::assume_number: return encode(a);
    case Op::eq: return a == b;
    case Op::ne: return a != b;
    case Op::lt: return a < b;
    case Op::le: return a <= b;
    default: reject_op(op, dtype_of<Real>());
  }
}

u64 evaluate_integer(Op op, DType type, u64 a, u64 b) {
  const int width = bits_of(type);
  const int count = static_cast<int>(b & (width - 1));
  const auto exact = [&](u64 bits) {
    return is_signed(type) ? sign_extend(type, bits) : i128{bits};
  };
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::div: return b == 0 ? 0 : static_cast<u64>(exact(a) / exact(b));
    case Op::rem: return b == 0 ? a : static_cast<u64>(exact(a) % exact(b));
    case Op::mul_hi:
      return static_cast<u64>(static_cast<u128>(exact(a)) * static_cast<u128>(exact(b)) >> width);
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shl: return a << count;
    case Op::shr: return static_cast<u64>(exact(a) >> count);
    case Op::rotl: return count == 0 ? a : (a << count) | (a >> (width - count));
    case Op::leading_zeros: return width - std::bit_width(a);
    case Op::popcount: return std::popcount(a);
    case Op::eq: return a == b;
    case Op::ne: return a != b;
    case Op::lt: return exact(a) < exact(b);
    case Op::le: return exact(a) <= exact(b);
    default: reject_op(op, type);
  }
}

}  // namespace

u64 convert(DType to, DType from, u64 bits) {
  if (to == from) return bits;
  if (is_float(from)) {
    f64 value = decode<f64>(bits);
    if (from != DType::f64) value = from == DType::f32 ? decode<f32>(bits) : widen_half(from, bits);
    if (to == DType::boolean) return value != 0;
    return is_float(to) ? to_float(to, value) : saturate(to, value);
  }
  if (to == DType::boolean) return bits != 0;
  if (!is_signed(from)) return is_float(to) ? to_float(to, bits) : truncate_to(to, bits);
  const i64 value = sign_extend(from, bits);
  return is_float(to) ? to_float(to, value) : truncate_to(to, static_cast<u64>(value));
}

u64 evaluate(Op op, DType result, DType from, u64 a, u64 b, u64 c) {
  switch (op) {
    case Op::select: return a != 0 ? b : c;
    case Op::cast: return convert(result, from, a);
    case Op::bitcast: return a;
    case Op::join: return a | (b << 32);
    default: break;
  }
  if (from == DType::f32) return evaluate_real(op, decode<f32>(a), decode<f32>(b), decode<f32>(c));
  if (from == DType::f64) return evaluate_real(op, decode<f64>(a), decode<f64>(b), decode<f64>(c));
  return truncate_to(result, evaluate_integer(op, from, a, b));
}

}  // namespace randjit::detail
