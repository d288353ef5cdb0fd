#pragma once

#include <map>

#include "lanes.hpp"
#include "writer.hpp"

// Vector units multiply words into whole products, half of the lanes at a time, and one shuffle
// then gathers either half of those. On x86 it leaves the middle two of every four lanes swapped. A
// chain of multiplies and xors, such as Philox, runs an eighth faster if its values simply stay in
// whichever order they fall.

namespace randjit::detail::llvm {

/// For each u32 `mul` that can take the lower halves of an earlier `mul_hi`'s products, that one.
using SharedProducts = std::map<Id, Id>;
SharedProducts find_shared_products(const Program& program, const LaneAnalysis& lanes);

/// Whether the instruction works on lanes in either order.
bool tolerates_swizzle(const Instruction& instruction);

/// By instruction, whether its vectors are held with those lanes swapped.
std::vector<bool> find_swizzled(const Program& program, const LaneAnalysis& lanes,
                                const SharedProducts& shared);

/// From one order to the other.
Reg swizzle(Writer& w, const Reg& a);

/// The 64-bit products of two u32 vectors, as words.
struct Products {
  Reg first;
  Reg second;
};
Products multiply_words(Writer& w, const Reg& a, const Reg& b, bool swizzles);
/// Their lower or upper halves, in the other order if the processor `swizzles`.
Reg halves(Writer& w, const Products& products, bool upper, bool swizzles);

}  // namespace randjit::detail::llvm
