#pragma once

#include "leaves.hpp"

// Each statistic in the kernel language: how a leaf gathers it, and how two subtrees join theirs.

namespace randjit::detail {

/// The fields of the leaf that `for_each` runs through.
Line fold_leaf(const Folding& folding, FunctionRef<void(FunctionRef<void(const Visit&)>)> for_each);

Line join_subtrees(const Folding& folding, const Line& left, const Line& right);

}  // namespace randjit::detail
