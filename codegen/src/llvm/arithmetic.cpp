// Each arithmetic operation as LLVM instructions, for scalars and vectors alike.

#include "arithmetic.hpp"

#include "randjit/core/detail/evaluate.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/scalar.hpp"

namespace randjit::detail::llvm {
namespace {

Reg like(const Reg& other, u64 bits) { return constant(other.type, bits); }

Reg divide(Writer& w, Op op, DType type, const Reg& a, const Reg& b) {
  const Reg by_zero = w.compare("icmp eq", b, like(b, 0));
  Reg unsafe = by_zero;
  if (is_signed(type)) {
    // Dividing the minimum by 1 in place of -1 gives the wrapped quotient and remainder.
    const Reg minimum = w.compare("icmp eq", a, like(a, min_bits(type)));
    const Reg minus_one = w.compare("icmp eq", b, like(b, ~u64{0}));
    unsafe = w.binary("or", by_zero, w.binary("and", minimum, minus_one));
  }
  const std::string name = fmt::format("{}{}", is_signed(type) ? 's' : 'u', info(op).name);
  const Reg result = w.binary(name, a, w.select(unsafe, like(b, 1), b));
  return w.select(by_zero, op == Op::div ? like(a, 0) : a, result);
}

Reg mul_hi(Writer& w, DType type, const Reg& a, const Reg& b) {
  const int bits = a.type.bits;
  const Reg wide_a = w.resize(a, 2 * bits, is_signed(type));
  const Reg product = w.binary("mul", wide_a, w.resize(b, 2 * bits, is_signed(type)));
  return w.resize(w.binary("lshr", product, like(product, bits)), bits);
}

/// LLVM's saturating conversions are scalarised on x86.
Reg float_to_integer(Writer& w, DType to, DType from, const Reg& a) {
  const f64 beyond = first_beyond(to);
  const Reg lowest = like(a, Scalar(is_signed(to) ? -beyond : 0).bits_as(from));
  const Reg too_high = w.compare("fcmp oge", a, like(a, Scalar(beyond).bits_as(from)));
  const Reg raised = w.select(w.compare("fcmp olt", a, lowest), lowest, a);
  const Reg unusable = w.compare("fcmp uge", a, like(a, Scalar(beyond).bits_as(from)));
  const Reg safe = w.select(unusable, like(a, 0), raised);
  const bool as_unsigned = is_unsigned(to) && size_of(to) >= 4;
  const Reg whole = w.convert(as_unsigned ? "fptoui" : "fptosi", safe,
                              Type::integer(std::max(bits_of(to), 32), a.type.lanes));
  return w.resize(w.select(too_high, like(whole, max_bits(to)), whole), bits_of(to));
}

Reg to_bf16(Writer& w, const Reg& a, bool may_be_nan) {
  const Reg bits = w.convert("bitcast", a, Type::integer(32, a.type.lanes));
  const Reg odd = w.binary("and", w.binary("lshr", bits, like(bits, 16)), like(bits, 1));
  Reg rounded = w.binary("add", w.binary("add", bits, like(bits, 0x7FFF)), odd);
  if (may_be_nan) {
    rounded = w.select(w.compare("fcmp uno", a, a), like(bits, canonical_nan(DType::f32)), rounded);
  }
  return w.resize(w.binary("lshr", rounded, like(bits, 16)), 16);
}

Reg cast(Writer& w, DType to, const Instruction& source, const Reg& a) {
  const DType from = source.type;
  const Type type = Type::of(to, a.type.lanes);
  const Type half = Type::real(16, a.type.lanes);
  if (to == DType::bf16) return to_bf16(w, a, source.op != Op::assume_number);
  if (to == DType::f16) return w.convert("bitcast", w.convert("fptrunc", a, half), type);
  if (from == DType::f16) return w.convert("fpext", w.convert("bitcast", a, half), type);
  if (from == DType::bf16) {
    const Reg wide = w.resize(a, 32);
    return w.convert("bitcast", w.binary("shl", wide, like(wide, 16)), type);
  }
  if (is_float(from) && is_float(to))
    return w.convert(to == DType::f64 ? "fpext" : "fptrunc", a, type);
  if (is_float(from)) return float_to_integer(w, to, from, a);
  if (is_float(to)) return w.convert(is_signed(from) ? "sitofp" : "uitofp", a, type);
  return w.resize(a, bits_of(to), is_signed(from));
}

/// For scalars; `WideOrder` joins vectors.
Reg join(Writer& w, const Reg& low, const Reg& high) {
  return w.binary("or", w.resize(low, 64), w.binary("shl", w.resize(high, 64), word(32)));
}

/// Code generation alone does not see an integer minimum or maximum through a widened condition.
Reg select(Writer& w, const Program& program, const Instruction& choice,
           std::span<const Reg> operands) {
  const Instruction& test = program[choice.operands[0]];
  if (test.op == Op::lt && is_integer(choice.type) &&
      std::ranges::is_permutation(test.operands, std::span(choice.operands).subspan(1))) {
    const std::string name = std::string(is_signed(choice.type) ? "s" : "u") +
                             (test.operands[0] == choice.operands[1] ? "min" : "max");
    return w.intrinsic(name, {operands[1], operands[2]});
  }
  return w.select(to_condition(w, operands[0]), operands[1], operands[2]);
}

}  // namespace

Reg to_condition(Writer& w, const Reg& boolean) {
  return boolean.type.lanes == 0 ? boolean : w.compare("icmp slt", boolean, like(boolean, 0));
}

Reg from_condition(Writer& w, const Reg& condition) {
  return condition.type.lanes == 0 ? condition : w.resize(condition, 32, true);
}

Reg emit_comparison(Writer& w, Op op, DType type, const Reg& a, const Reg& b) {
  const std::string_view name = info(op).name;
  if (is_float(type))
    return w.compare(fmt::format("fcmp {}{}", op == Op::ne ? 'u' : 'o', name), a, b);
  if (op == Op::eq || op == Op::ne) return w.compare(fmt::format("icmp {}", name), a, b);
  return w.compare(fmt::format("icmp {}{}", is_signed(type) ? 's' : 'u', name), a, b);
}

Reg emit_arithmetic(Writer& w, const Program& program, const Instruction& instruction,
                    std::span<const Reg> operands) {
  const Instruction& source = program[instruction.operands[0]];
  const DType type = source.type;
  const Reg& a = operands[0];
  const Reg& b = operands[operands.size() > 1 ? 1 : 0];
  const auto shift = [&](std::string_view op) {
    return w.binary(op, a, w.binary("and", b, like(b, b.type.bits - 1)));
  };
  switch (instruction.op) {
    case Op::add: return w.binary(is_float(type) ? "fadd" : "add", a, b);
    case Op::sub: return w.binary(is_float(type) ? "fsub" : "sub", a, b);
    case Op::mul: return w.binary(is_float(type) ? "fmul" : "mul", a, b);
    case Op::div: return is_float(type) ? w.binary("fdiv", a, b) : divide(w, Op::div, type, a, b);
    case Op::rem: return divide(w, Op::rem, type, a, b);
    case Op::mul_hi: return mul_hi(w, type, a, b);
    case Op::bit_and: return w.binary("and", a, b);
    case Op::bit_or: return w.binary("or", a, b);
    case Op::bit_xor: return w.binary("xor", a, b);
    case Op::shl: return shift("shl");
    case Op::shr: return shift(is_signed(type) ? "ashr" : "lshr");
    case Op::rotl: return w.intrinsic("fshl", {a, a, b});
    case Op::leading_zeros: return w.intrinsic("ctlz", {a, flag(false)});
    case Op::popcount: return w.intrinsic("ctpop", {a});
    case Op::neg: return w.assign(a.type, "fneg " + a.typed());
    case Op::abs: return w.intrinsic("fabs", {a});
    case Op::sqrt: return w.intrinsic("sqrt", {a});
    case Op::floor: return w.intrinsic("floor", {a});
    case Op::round_even: return w.intrinsic("nearbyint", {a});
    case Op::fma: return w.intrinsic("fma", {a, b, operands[2]});
    case Op::assume_number: return a;
    case Op::eq:
    case Op::ne:
    case Op::lt:
    case Op::le: return from_condition(w, emit_comparison(w, instruction.op, type, a, b));
    case Op::select: return select(w, program, instruction, operands);
    case Op::cast: return cast(w, instruction.type, source, a);
    case Op::bitcast: return w.convert("bitcast", a, Type::of(instruction.type, a.type.lanes));
    case Op::join: return join(w, a, b);
    case Op::atomic:
    case Op::interrupted:
    case Op::cube_number:
    case Op::barrier:
    case Op::shuffle:
    case Op::exchange:
    case Op::ballot:
    case Op::each_unit:
    case Op::constant:
    case Op::argument:
    case Op::absolute_pos:
    case Op::cube_count:
    case Op::aes_round:
    case Op::declare:
    case Op::get:
    case Op::set:
    case Op::load:
    case Op::element:
    case Op::store:
    case Op::branch:
    case Op::loop:
    case Op::later:
    case Op::fail:
    case Op::item: break;
  }
  fail(ErrorKind::device, "{} is not arithmetic", info(instruction.op).name);
}

}  // namespace randjit::detail::llvm
