#include "swizzle.hpp"

namespace randjit::detail::llvm {

bool tolerates_swizzle(const Instruction& instruction) {
  const Op op = instruction.op;
  return instruction.type == DType::u32 && (op == Op::mul_hi || op == Op::mul || op == Op::bit_xor);
}

std::vector<bool> find_swizzled(const Program& program, const LaneAnalysis& lanes) {
  std::vector<bool> swizzled(program.instructions.size());
  const auto visit = [&](Id id, bool settled) {
    const Instruction& instruction = program[id];
    const std::vector<Id>& operands = instruction.operands;
    if (instruction.op == Op::set) {
      // A variable takes the order of its next value, so that a loop converts nothing.
      if (!settled) swizzled[operands[0]] = swizzled[operands[1]];
    } else if (instruction.op == Op::get) {
      swizzled[id] = swizzled[operands[0]];
    } else if (lanes[id].varying && tolerates_swizzle(instruction)) {
      const Id leader = operands[lanes[operands[0]].uniform() ? 1 : 0];
      swizzled[id] = swizzled[leader] != (instruction.op == Op::mul_hi);
    }
  };
  for (const bool settled : {false, true})
    program.walk(program.body, [&](Id id) { visit(id, settled); });
  return swizzled;
}

Reg swizzle(Writer& w, const Reg& a) {
  return w.shuffle(a, a, a.type.lanes,
                   [](int n) { return (n & ~3) | ((n & 1) << 1) | ((n & 2) >> 1); });
}

Reg swizzled_mul_hi(Writer& w, const Reg& a, const Reg& b) {
  const int lanes = a.type.lanes;
  const Type pairs = Type::integer(64, lanes / 2);
  const Reg a_pairs = w.convert("bitcast", a, pairs);
  const Reg b_pairs = w.convert("bitcast", b, pairs);
  const auto product = [&](std::string_view op, u64 operand) {
    const Reg a_half = w.binary(op, a_pairs, constant(pairs, operand));
    const Reg b_half = w.binary(op, b_pairs, constant(pairs, operand));
    return w.convert("bitcast", w.binary("mul", a_half, b_half), a.type);
  };
  const Reg even = product("and", 0xFFFFFFFF);
  const Reg odd = product("lshr", 32);
  return w.shuffle(even, odd, lanes,
                   [&](int n) { return (n & ~3) + (n % 2 * 2) + 1 + (n % 4 / 2 * lanes); });
}

}  // namespace randjit::detail::llvm
