#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "support/cuda/ptx_code.hpp"

namespace randjit::test::ptx {
namespace {

__extension__ using i128 = __int128;
__extension__ using u128 = unsigned __int128;
using Kind = Type::Kind;
using Table = std::map<std::string, Operation, std::less<>>;
using In = const Inputs&;

/// An operand as the number that it stands for.
i128 whole(u64 bits, Type type) {
  return type.kind == Kind::signed_integer ? i128{static_cast<i64>(bits)} : i128{bits};
}

u64 low_bits(u64 count) { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }

u64 extract_field(In x) {
  const u64 start = std::min<u64>(x.b & 255, x.type.width);
  const u64 length = x.c & 255;
  const auto field = static_cast<u64>(whole(x.a, x.type) >> start) & low_bits(length);
  const bool negative = x.type.kind == Kind::signed_integer && length != 0 && length < 64 &&
                        (field >> (length - 1)) != 0;
  return negative ? field | ~low_bits(length) : field;
}

u64 insert_field(In x) {
  const u64 start = x.c & 255;
  if (start >= 64) return x.b;
  const u64 mask = low_bits(x.d & 255) << start;
  return (x.b & ~mask) | ((x.a << start) & mask);
}

u64 permute_bytes(In x) {
  u64 result = 0;
  for (int n = 0; n < 4; ++n) {
    const u64 selector = x.c >> (4 * n);
    const u64 byte = ((x.a | x.b << 32) >> (8 * (selector & 7))) & 255;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 255 : byte) << (8 * n);
  }
  return result;
}

u64 reverse_bits(In x) {
  u64 result = 0;
  for (int n = 0; n < x.type.width; ++n) result = (result << 1) | ((x.a >> n) & 1);
  return result;
}

u64 high_product(In x) {
  return static_cast<u128>(whole(x.a, x.type)) * static_cast<u128>(whole(x.b, x.type)) >>
         x.type.width;
}

/// What the manual leaves unspecified.
constexpr u64 junk = 0xBAD0BAD0BAD0BAD0;

// clang-format off
const Table integer_operations{
  {"add", {"ttt", [](In x) { return x.a + x.b; }}},
  {"sub", {"ttt", [](In x) { return x.a - x.b; }}},
  {"neg", {"tt", [](In x) { return 0 - x.a; }}},
  {"abs", {"tt", [](In x) { return whole(x.a, x.type) < 0 ? 0 - x.a : x.a; }}},
  {"mul.lo", {"ttt", [](In x) { return x.a * x.b; }}},
  {"mul.hi", {"ttt", high_product}},
  {"mul.wide", {"wtt", [](In x) { return x.a * x.b; }}},
  {"mad.lo", {"tttt", [](In x) { return (x.a * x.b) + x.c; }}},
  {"mad.hi", {"tttt", [](In x) { return high_product(x) + x.c; }}},
  {"mad.wide", {"wttw", [](In x) { return (x.a * x.b) + x.c; }}},
  {"div", {"ttt", [](In x) -> u64 {
    return x.b == 0 ? junk : whole(x.a, x.type) / whole(x.b, x.type); }}},
  {"rem", {"ttt", [](In x) -> u64 {
    return x.b == 0 ? junk : whole(x.a, x.type) % whole(x.b, x.type); }}},
  {"min", {"ttt", [](In x) { return whole(x.a, x.type) < whole(x.b, x.type) ? x.a : x.b; }}},
  {"max", {"ttt", [](In x) { return whole(x.a, x.type) > whole(x.b, x.type) ? x.a : x.b; }}},
  {"and", {"ttt", [](In x) { return x.a & x.b; }}},
  {"or", {"ttt", [](In x) { return x.a | x.b; }}},
  {"xor", {"ttt", [](In x) { return x.a ^ x.b; }}},
  {"not", {"tt", [](In x) { return ~x.a; }}},
  {"shl", {"ttu", [](In x) { return x.b >= 64 ? 0 : x.a << x.b; }}},
  {"shr", {"ttu", [](In x) -> u64 { return whole(x.a, x.type) >> std::min<u64>(x.b, 64); }}},
  {"shf.l.wrap", {"tttu", [](In x) { return (x.a | x.b << 32) << (x.c & 31) >> 32; }}},
  {"shf.r.wrap", {"tttu", [](In x) { return (x.a | x.b << 32) >> (x.c & 31); }}},
  {"clz", {"ut", [](In x) -> u64 { return x.type.width - std::bit_width(x.a); }}},
  {"popc", {"ut", [](In x) -> u64 { return std::popcount(x.a); }}},
  {"brev", {"tt", reverse_bits}},
  {"bfe", {"ttuu", extract_field}},
  {"bfi", {"tttuu", insert_field}},
  {"prmt", {"tttt", permute_bytes}},
  {"cvta.to.global", {"tt", [](In x) { return x.a; }}},
  {"setp.eq", {"ptt", [](In x) -> u64 { return x.a == x.b; }}},
  {"setp.ne", {"ptt", [](In x) -> u64 { return x.a != x.b; }}},
  {"setp.lt", {"ptt", [](In x) -> u64 { return whole(x.a, x.type) < whole(x.b, x.type); }}},
  {"setp.le", {"ptt", [](In x) -> u64 { return whole(x.a, x.type) <= whole(x.b, x.type); }}},
  {"setp.gt", {"ptt", [](In x) -> u64 { return whole(x.a, x.type) > whole(x.b, x.type); }}},
  {"setp.ge", {"ptt", [](In x) -> u64 { return whole(x.a, x.type) >= whole(x.b, x.type); }}},
};

const Table unsigned_operations{
  {"bfind", {"ut", [](In x) { return static_cast<u64>(std::bit_width(x.a)) - 1; }}},
  {"bfind.shiftamt", {"ut", [](In x) -> u64 {
    return x.a == 0 ? ~u64{0} : x.type.width - std::bit_width(x.a); }}},
};

const Table moves{
  {"mov", {"tt", [](In x) { return x.a; }}},
  {"selp", {"tttp", [](In x) { return x.c != 0 ? x.a : x.b; }}},
};
// clang-format on

template <class Real>
Real decode(u64 bits) {
  return std::bit_cast<Real>(static_cast<std::conditional_t<sizeof(Real) == 4, u32, u64>>(bits));
}

// A GPU's NaNs, which are not the ones that randjit stores.
u64 encode(f32 value) { return std::isnan(value) ? 0x7FFFFFFF : std::bit_cast<u32>(value); }
u64 encode(f64 value) { return std::isnan(value) ? 0xFFF8000000000000 : std::bit_cast<u64>(value); }

template <class Real, class Function>
Operation real(std::string_view signature, Function /*stateless*/) {
  return {signature, [](In x) -> u64 {
            const auto result = Function{}(decode<Real>(x.a), decode<Real>(x.b), decode<Real>(x.c));
            if constexpr (std::is_same_v<decltype(result), const bool>) {
              return result;
            } else {
              return encode(result);
            }
          }};
}

/// Prefers a number to a NaN, and orders the zeros.
template <class R>
R least(R a, R b) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}

template <class R>
Table real_operations() {
  using std::isunordered;
  // clang-format off
  return {
    {"add.rn", real<R>("ttt", [](R a, R b, R) { return a + b; })},
    {"sub.rn", real<R>("ttt", [](R a, R b, R) { return a - b; })},
    {"mul.rn", real<R>("ttt", [](R a, R b, R) { return a * b; })},
    {"div.rn", real<R>("ttt", [](R a, R b, R) { return a / b; })},
    {"rcp.rn", real<R>("tt", [](R a, R, R) { return 1 / a; })},
    {"fma.rn", real<R>("tttt", [](R a, R b, R c) { return std::fma(a, b, c); })},
    {"sqrt.rn", real<R>("tt", [](R a, R, R) { return std::sqrt(a); })},
    {"neg", real<R>("tt", [](R a, R, R) { return -a; })},
    {"abs", real<R>("tt", [](R a, R, R) { return std::abs(a); })},
    {"copysign", real<R>("ttt", [](R a, R b, R) { return std::copysign(b, a); })},
    {"min", real<R>("ttt", [](R a, R b, R) { return least(a, b); })},
    {"max", real<R>("ttt", [](R a, R b, R) { return -least(-a, -b); })},
    {"min.NaN", real<R>("ttt", [](R a, R b, R) { return isunordered(a, b) ? a + b : least(a, b); })},
    {"max.NaN", real<R>("ttt", [](R a, R b, R) { return isunordered(a, b) ? a + b : -least(-a, -b); })},
    {"cvt.rni", real<R>("tt", [](R a, R, R) { return std::nearbyint(a); })},
    {"cvt.rmi", real<R>("tt", [](R a, R, R) { return std::floor(a); })},
    {"cvt.rpi", real<R>("tt", [](R a, R, R) { return std::ceil(a); })},
    {"cvt.rzi", real<R>("tt", [](R a, R, R) { return std::trunc(a); })},
    {"setp.eq", real<R>("ptt", [](R a, R b, R) { return a == b; })},
    {"setp.ne", real<R>("ptt", [](R a, R b, R) { return a < b || a > b; })},
    {"setp.lt", real<R>("ptt", [](R a, R b, R) { return a < b; })},
    {"setp.le", real<R>("ptt", [](R a, R b, R) { return a <= b; })},
    {"setp.gt", real<R>("ptt", [](R a, R b, R) { return a > b; })},
    {"setp.ge", real<R>("ptt", [](R a, R b, R) { return a >= b; })},
    {"setp.equ", real<R>("ptt", [](R a, R b, R) { return !(a < b || a > b); })},
    {"setp.neu", real<R>("ptt", [](R a, R b, R) { return a != b; })},
    {"setp.ltu", real<R>("ptt", [](R a, R b, R) { return !(a >= b); })},
    {"setp.leu", real<R>("ptt", [](R a, R b, R) { return !(a > b); })},
    {"setp.gtu", real<R>("ptt", [](R a, R b, R) { return !(a <= b); })},
    {"setp.geu", real<R>("ptt", [](R a, R b, R) { return !(a < b); })},
    {"setp.num", real<R>("ptt", [](R a, R b, R) { return !isunordered(a, b); })},
    {"setp.nan", real<R>("ptt", [](R a, R b, R) { return isunordered(a, b); })},
  };
  // clang-format on
}

f64 real_input(In x) { return x.type.width == 32 ? decode<f32>(x.a) : decode<f64>(x.a); }

template <class Number>
u64 to_real(Number value, Type to) {
  return to.width == 32 ? encode(static_cast<f32>(value)) : encode(static_cast<f64>(value));
}

u64 to_integer(In x) {
  const f64 value = real_input(x);
  if (std::isnan(value)) {
    return x.type.width == 64 || x.to.width == 64 ? u64{1} << (x.to.width - 1) : 0;
  }
  const bool is_signed = x.to.kind == Kind::signed_integer;
  const i128 most = low_bits(x.to.width - (is_signed ? 1 : 0));
  const auto truncated = static_cast<i128>(std::clamp(value, -0x1p65, 0x1p65));
  return std::clamp(truncated, is_signed ? -most - 1 : 0, most);
}

template <int exponent_bits>
u64 to_pair(In x) {
  return u64{narrow(decode<f32>(x.a), exponent_bits)} << 16 |
         narrow(decode<f32>(x.b), exponent_bits);
}

// Conversions from f32 and to it. The 16-bit formats stay in the name.
const Table half_conversions{
    {"cvt.rn.f16", {"ut", [](In x) -> u64 { return narrow(decode<f32>(x.a), 5); }}},
    {"cvt.rn.f16x2", {"utt", to_pair<5>}},
    {"cvt.rn.bf16x2", {"utt", to_pair<8>}},
    {"cvt.f16", {"tu", [](In x) { return encode(widen(x.a, 5)); }}},
};

std::optional<Operation> find_conversion(std::string_view name, Type to, Type from) {
  const auto named = [&](std::string_view expected, Compute compute) {
    return name == expected ? std::optional(Operation{"Tt", compute}) : std::nullopt;
  };
  if (from.kind == Kind::real && to.kind == Kind::real) {
    return named(to.width == 32 ? "cvt.rn" : "cvt",
                 [](In x) { return to_real(real_input(x), x.to); });
  }
  if (from.kind == Kind::real) return named("cvt.rzi", to_integer);
  if (to.kind != Kind::real) return named("cvt", [](In x) { return x.a; });
  return named("cvt.rn", [](In x) { return to_real(whole(x.a, x.type), x.to); });
}

std::optional<Operation> find_in(const Table& table, std::string_view name) {
  const auto found = table.find(name);
  return found != table.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

std::optional<Operation> find_operation(std::string_view name, std::span<const Type> types) {
  static const Table single = real_operations<f32>();
  static const Table twice = real_operations<f64>();
  const Type to = types.front();
  const Type type = types.back();
  const bool is_real = type.kind == Kind::real;
  if (types.size() == 2 && !(is_real && to.kind == Kind::real && to.width == type.width)) {
    return find_conversion(name, to, type);
  }
  if (const auto move = find_in(moves, name)) return move;
  if (is_real && type.width == 32 && half_conversions.contains(name)) {
    return find_in(half_conversions, name);
  }
  if (is_real) return find_in(type.width == 32 ? single : twice, name);
  if (type.kind == Kind::bits && unsigned_operations.contains(name)) {
    return find_in(unsigned_operations, name);
  }
  return find_in(integer_operations, name);
}

u16 narrow(f32 value, int exponent_bits) {
  if (std::isnan(value)) return 0x7FFF;
  const int fraction_bits = 15 - exponent_bits;
  const int lowest = 2 - (1 << (exponent_bits - 1));
  const f64 magnitude = std::min<f64>(std::abs(value), 0x1p128);
  const int exponent = std::max(std::ilogb(magnitude), lowest);
  const auto steps = std::lrint(std::ldexp(magnitude, fraction_bits - exponent));
  const i64 infinity = ((1 << exponent_bits) - 1) << fraction_bits;
  return (std::signbit(value) ? 0x8000 : 0) |
         std::min<i64>(((exponent - lowest) << fraction_bits) + steps, infinity);
}

f32 widen(u16 bits, int exponent_bits) {
  const int fraction_bits = 15 - exponent_bits;
  const int lowest = 2 - (1 << (exponent_bits - 1));
  const int field = (bits & 0x7FFF) >> fraction_bits;
  const int fraction = bits & ((1 << fraction_bits) - 1);
  const int steps = fraction + (field != 0 ? 1 << fraction_bits : 0);
  f32 magnitude =
      std::ldexp(static_cast<f32>(steps), lowest + std::max(field - 1, 0) - fraction_bits);
  if (field == (1 << exponent_bits) - 1) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace randjit::test::ptx
