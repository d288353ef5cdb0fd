#pragma once

#include "lanes.hpp"
#include "writer.hpp"

// x86 multiplies even and odd lanes apart, and the one shuffle that merges the products' upper
// halves leaves the middle two of every four lanes swapped. A chain of multiplies and xors, such as
// Philox, runs an eighth faster if its values simply stay in whichever order they fall.

namespace randjit::detail::llvm {

/// Whether the instruction works on lanes in either order.
bool tolerates_swizzle(const Instruction& instruction);

/// By instruction, whether its vectors are held with those lanes swapped.
std::vector<bool> find_swizzled(const Program& program, const LaneAnalysis& lanes);

/// The upper halves of the products of two u32 vectors, in the other order.
Reg swizzled_mul_hi(Writer& w, const Reg& a, const Reg& b);
/// From one order to the other.
Reg swizzle(Writer& w, const Reg& a);

}  // namespace randjit::detail::llvm
