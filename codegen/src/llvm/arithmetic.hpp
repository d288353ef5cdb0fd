#pragma once

#include "writer.hpp"

namespace randjit::detail::llvm {

/// One arithmetic instruction on scalars, or on vectors of one length.
Reg emit_arithmetic(Writer& w, const Program& program, const Instruction& instruction,
                    std::span<const Reg> operands);

/// A boolean as i1 or a vector of i1, and back.
Reg to_condition(Writer& w, const Reg& boolean);
Reg from_condition(Writer& w, const Reg& condition);

/// The upper halves of the products of two u32 vectors, with the middle two of every four lanes
/// swapped. x86 multiplies even and odd lanes apart, and one shuffle can merge them only so.
Reg swizzled_mul_hi(Writer& w, const Reg& a, const Reg& b);
/// Swaps those lanes, or swaps them back.
Reg swizzle(Writer& w, const Reg& a);

}  // namespace randjit::detail::llvm
