#pragma once

#include "writer.hpp"

namespace randjit::detail::llvm {

/// One arithmetic instruction on scalars, or on vectors of one length.
Reg emit_arithmetic(Writer& w, const Program& program, const Instruction& instruction,
                    std::span<const Reg> operands);

/// A boolean as i1 or a vector of i1, and back.
Reg to_condition(Writer& w, const Reg& boolean);
Reg from_condition(Writer& w, const Reg& condition);

/// The result is i1, or a vector of them.
Reg emit_comparison(Writer& w, Op op, DType type, const Reg& a, const Reg& b);

}  // namespace randjit::detail::llvm
