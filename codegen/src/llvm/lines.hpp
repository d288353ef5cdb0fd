#pragma once

#include "wide.hpp"

// In registers a line is one vector per element, across lanes. In memory each lane's elements are
// adjacent. These turn one into the other.

namespace randjit::detail::llvm {

struct Piece {
  int byte_offset;
  Reg value;
};

/// What to store, for a line of integer vectors.
std::vector<Piece> interleave(Writer& w, std::vector<Reg> line, const WideOrder& order);

/// Likewise for vectors that are in the order of memory already.
std::vector<Piece> one_after_another(Writer& w, std::span<const Reg> vectors,
                                     const WideOrder& order);

/// Transposes each 128-bit square of four 32-bit or two 64-bit vectors.
std::vector<Reg> transpose(Writer& w, std::span<const Reg> rows);

/// Loads a line of `width` vectors of integer type `type`.
std::vector<Reg> deinterleave(Writer& w, Type type, int width, const Reg& pointer);

}  // namespace randjit::detail::llvm
