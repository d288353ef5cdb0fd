#pragma once

#include <optional>
#include <span>

#include "lanes.hpp"

// AES instructions want a unit's four words side by side in 128 bits, where all else holds one word
// of many units in a vector. This finds where the transpositions between the two can be left out.

namespace randjit::detail::llvm {

/// The round whose four results `words` are, in order, if it differs between lanes.
std::optional<Id> producing_round(const Program& program, const LaneAnalysis& lanes,
                                  std::span<const Id> words);

/// Whether blocks of these words can be made from scalars: each is affine in the lane, or the xor
/// of two values that are.
bool is_counter(const Program& program, const LaneAnalysis& lanes, std::span<const Id> words);

struct BlockPlan {
  /// By round: something other than a further round reads its words.
  std::vector<bool> unpacked;
  /// By round, and by store: blocks stay whole and in the order of memory, from a counter to a line
  /// of four. That is sound when all four words go through the same arithmetic and meet nothing
  /// that differs between lanes, since it then makes no difference which lane holds which word.
  std::vector<bool> whole;
};

BlockPlan plan_blocks(const Program& program, const LaneAnalysis& lanes);

}  // namespace randjit::detail::llvm
