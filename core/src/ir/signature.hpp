#pragma once

#include "randjit/core/detail/ir.hpp"

namespace randjit::detail {

constexpr bool takes(Signature signature, DType type) {
  const bool real = type == DType::f32 || type == DType::f64;
  switch (signature) {
    case Signature::number:
    case Signature::comparison: return real || is_integer(type);
    case Signature::integer: return is_integer(type);
    case Signature::logic: return is_integer(type) || type == DType::boolean;
    case Signature::real: return real;
    case Signature::special:
    case Signature::handle:
    case Signature::statement:
    case Signature::effect: return true;
  }
  return false;
}

/// Whether an instruction may be marked invariant. `top_level` says that it runs unconditionally.
inline bool can_be_invariant(const Program& program, const Instruction& instruction,
                             bool top_level) {
  switch (instruction.op) {
    case Op::constant:
    case Op::argument:
    case Op::cube_number:
    case Op::cube_count: return true;
    case Op::absolute_pos: return instruction.immediate != 0;
    case Op::load:
      if (!top_level || instruction.shared ||
          program.parameters[instruction.immediate].kind != Parameter::Kind::input) {
        return false;
      }
      break;
    case Op::aes_round:
    case Op::element: break;
    default:
      if (!is_arithmetic(instruction.op)) return false;
  }
  return std::ranges::all_of(instruction.operands, [&](Id id) { return program[id].invariant; });
}

}  // namespace randjit::detail
