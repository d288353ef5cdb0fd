#include "randjit/core/detail/fail.hpp"
#include "syntax.hpp"

// Each operation is a pattern over its operands {a}, {b} and {c}. None has undefined behaviour in
// C++, which NVRTC would answer by deleting the code that depends on it.

namespace randjit::detail::c {
namespace {

[[noreturn]] void reject_op(Op op, DType type) {
  reject("{} is not defined on {}", info(op).name, name_of(type));
}

/// {r} is `f` or `d`. The `_rn` intrinsics are never contracted, whatever the compiler's options.
std::string_view real_pattern(Op op, DType type) {
  const bool single = type == DType::f32;
  switch (op) {
    case Op::add: return "__{r}add_rn({a}, {b})";
    case Op::sub: return "__{r}sub_rn({a}, {b})";
    case Op::mul: return "__{r}mul_rn({a}, {b})";
    case Op::div: return "__{r}div_rn({a}, {b})";
    case Op::sqrt: return "__{r}sqrt_rn({a})";
    case Op::fma: return single ? "__fmaf_rn({a}, {b}, {c})" : "__fma_rn({a}, {b}, {c})";
    case Op::neg: return "-{a}";
    case Op::abs: return single ? "fabsf({a})" : "fabs({a})";
    case Op::floor: return single ? "floorf({a})" : "floor({a})";
    case Op::round_even: return single ? "rintf({a})" : "rint({a})";
    case Op::assume_number: return "{a}";
    case Op::eq: return "{a} == {b}";
    case Op::ne: return "{a} != {b}";
    case Op::lt: return "{a} < {b}";
    case Op::le: return "{a} <= {b}";
    default: reject_op(op, type);
  }
}

/// The operations whose result depends on the sign. {t} is the signed type.
std::string_view signed_pattern(Op op, DType type) {
  switch (op) {
    case Op::div: return "{b} == 0 ? 0 : {t}({b}) == -1 ? 0 - {a} : {t}({a}) / {t}({b})";
    case Op::rem: return "{b} == 0 ? {a} : {t}({b}) == -1 ? 0 : {t}({a}) % {t}({b})";
    case Op::mul_hi:
      return size_of(type) == 8 ? "__mul64hi({a}, {b})" : "i64({t}({a})) * {t}({b}) >> {width}";
    case Op::shr: return "{t}({a}) >> ({b} & {last})";
    case Op::lt: return "{t}({a}) < {t}({b})";
    case Op::le: return "{t}({a}) <= {t}({b})";
    default: return {};
  }
}

/// The result is truncated by the variable that receives it.
std::string_view integer_pattern(Op op, DType type) {
  if (is_signed(type) && !signed_pattern(op, type).empty()) return signed_pattern(op, type);
  const int size = size_of(type);
  switch (op) {
    case Op::add: return "{a} + {b}";
    case Op::sub: return "{a} - {b}";
    case Op::mul: return size < 4 ? "u32({a}) * {b}" : "{a} * {b}";
    case Op::div: return "{b} == 0 ? 0 : {a} / {b}";
    case Op::rem: return "{b} == 0 ? {a} : {a} % {b}";
    case Op::mul_hi:
      if (size < 4) return "u32({a}) * {b} >> {width}";
      return size == 4 ? "__umulhi({a}, {b})" : "__umul64hi({a}, {b})";
    case Op::bit_and: return "{a} & {b}";
    case Op::bit_or: return "{a} | {b}";
    case Op::bit_xor: return "{a} ^ {b}";
    case Op::shl: return "{a} << ({b} & {last})";
    case Op::shr: return "{a} >> ({b} & {last})";
    case Op::rotl: return "{a} << ({b} & {last}) | {a} >> ((0 - {b}) & {last})";
    case Op::leading_zeros: return size == 8 ? "__clzll({a})" : "__clz({a}) - (32 - {width})";
    case Op::popcount: return size == 8 ? "__popcll({a})" : "__popc({a})";
    case Op::eq: return "{a} == {b}";
    case Op::ne: return "{a} != {b}";
    case Op::lt: return "{a} < {b}";
    case Op::le: return "{a} <= {b}";
    default: reject_op(op, type);
  }
}

/// The intrinsics saturate, but only to 32 or 64 bits, and what they make of NaN varies.
std::string float_to_integer(DType to, DType from, const std::string& a) {
  std::string whole = fmt::format("__{}2{}{}_rz({})", type_name(from), is_signed(to) ? "" : "u",
                                  size_of(to) == 8 ? "ll" : "int", a);
  if (size_of(to) < 4) {
    const auto most = static_cast<i64>(max_bits(to));
    whole = is_signed(to) ? fmt::format("max(min({}, {}), {})", whole, most, -most - 1)
                          : fmt::format("min({}, {}u)", whole, most);
  }
  return fmt::format("{0} != {0} ? 0 : {1}", a, whole);
}

std::string cast(DType to, DType from, const std::string& a) {
  if (is_half(to)) return fmt::format("to_{}_pair({}, 0.0f)", name_of(to), a);
  if (is_half(from)) return fmt::format("from_{}({})", name_of(from), a);
  if (is_float(from) && is_integer(to)) return float_to_integer(to, from, a);
  if (is_signed(from)) return fmt::format("{}({}({}))", type_name(to), name_of(from), a);
  return fmt::format("{}({})", type_name(to), a);
}

}  // namespace

std::string arithmetic(const Program& program, const Instruction& instruction) {
  const auto text = [&](std::size_t n) {
    return n < instruction.operands.size() ? operand(program, instruction.operands[n]) : "";
  };
  const std::string a = text(0);
  const std::string b = text(1);
  const std::string c = text(2);
  const Op op = instruction.op;
  const DType from = program[instruction.operands[0]].type;
  switch (op) {
    case Op::select: return fmt::format("{} ? {} : {}", a, b, c);
    case Op::cast: return cast(instruction.type, from, a);
    case Op::bitcast: return from_bits(instruction.type, to_bits(from, a));
    case Op::join: return fmt::format("{} | u64({}) << 32", a, b);
    default: break;
  }
  const std::string_view pattern =
      is_float(from) ? real_pattern(op, from) : integer_pattern(op, from);
  return fmt::format(fmt::runtime(pattern), fmt::arg("a", a), fmt::arg("b", b), fmt::arg("c", c),
                     fmt::arg("r", from == DType::f32 ? 'f' : 'd'), fmt::arg("t", name_of(from)),
                     fmt::arg("width", bits_of(from)), fmt::arg("last", bits_of(from) - 1));
}

}  // namespace randjit::detail::c
