#pragma once

#include "randjit/codegen/detail/llvm.hpp"
#include "randjit/core/detail/ir.hpp"

namespace randjit::detail::llvm {

/// How a value differs from one SIMD lane to the next.
struct Spread {
  /// If not, lane l holds lane 0's value plus `l * step`, and is kept in one scalar register.
  bool varying = false;
  u64 step = 0;
  /// The step is 1 and all lanes lie in one aligned block of numbers.
  bool in_block = false;

  bool uniform() const { return !varying && step == 0; }
  bool operator==(const Spread&) const = default;
};

/// Finds the values that are uniform or affine in the lane, among the lanes that are active.
class LaneAnalysis {
 public:
  /// A pass lies within an aligned block of `block` units.
  explicit LaneAnalysis(const Program& program, u64 block = max_cpu_lanes);

  const Spread& operator[](Id id) const { return spreads_[id]; }
  /// Whether a `set` must leave the inactive lanes as they are.
  bool needs_mask(Id set) const { return needs_mask_[set]; }
  /// Whether some value is uniform or affine only because a pass stays within an aligned block.
  bool relies_on_blocks() const { return relies_on_blocks_; }
  /// `position < limit`, which a branch can nearly always settle on scalars.
  bool is_bound_check(Id id) const;
  /// Whether the lanes' lines of a load or store follow each other.
  bool is_run_of_lines(const Instruction& access) const;

 private:
  void visit(const Region& region);
  void visit_set(Id id);
  Spread spread_of(const Instruction& instruction) const;
  Spread affine_spread(const Instruction& instruction) const;

  int zeros_of(const Instruction& instruction) const;
  bool is_whole_blocks(Id id) const;

  const Program& program_;
  u64 block_;
  /// The low bits of each uniform value that are known to be zero.
  std::vector<int> zeros_;
  std::vector<Spread> spreads_;
  std::vector<bool> needs_mask_;
  /// Places in program order: a variable's last read, and the last instruction within a construct.
  std::vector<u32> last_read_;
  std::vector<u32> end_;
  /// The constructs around the current point, and how many were around each declaration.
  std::vector<Id> around_;
  std::vector<std::size_t> declared_at_;
  bool changed_ = false;
  bool relies_on_blocks_ = false;
};

}  // namespace randjit::detail::llvm
