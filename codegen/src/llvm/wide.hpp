#pragma once

#include "randjit/codegen/detail/llvm.hpp"
#include "writer.hpp"

// Eight 64-bit lanes take two AVX2 registers. If the first holds lanes 0, 1, 4 and 5, then joining
// words, splitting them and passing masks between the widths never cross the middle of a register,
// which halves their cost. Elsewhere these functions keep the plain order.

namespace randjit::detail::llvm {

class WideOrder {
 public:
  explicit WideOrder(const CpuTarget& target)
      : permutes_(target.family == CpuTarget::Family::x86_64 && target.lanes == 8) {}

  bool permutes() const { return permutes_; }
  /// The lane at place n of a vector of `type`, and also the place of lane n.
  int lane_at(Type type, int n) const;

  /// From the order of 64-bit vectors to that of the others, or back.
  Reg flip(Writer& w, const Reg& a) const;
  /// Flips only a 64-bit vector, which so comes into or out of plain order.
  Reg flip_wide(Writer& w, const Reg& a) const { return a.type.bits == 64 ? flip(w, a) : a; }

  /// The 64-bit vector with these 32-bit halves.
  Reg join(Writer& w, const Reg& low, const Reg& high) const;
  Reg low_half(Writer& w, const Reg& a) const;

 private:
  bool permutes_;
};

/// The upper halves of the products of two u64 vectors, which LLVM would work out lane by lane.
Reg wide_mul_hi(Writer& w, const Reg& a, const Reg& b);

/// A vector of 64-bit integers as f32, rounded once. For AArch64, LLVM 19 rounds to f64 first.
Reg wide_to_f32(Writer& w, const Reg& a, bool is_signed);

}  // namespace randjit::detail::llvm
