#pragma once

#include "randjit/distributions/detail/sampling.hpp"

// Neighbouring positions share a block of words, so a unit that draws alone wastes most of its
// work. Where a cube's positions lie in a row, a few of its units make them in groups, as a fill
// does, and leave them in shared memory for all.

namespace randjit::detail {

struct TileValue {
  Value value;
  /// The unit must make its element alone after all.
  Value is_wrong;
};

/// Empty where the site or the sampler does not suit. The tile is filled ahead of all open branches
/// and loops, so that every unit reaches its barrier.
std::optional<TileValue> read_from_tile(const Sampling& sampling, const Site& at);

}  // namespace randjit::detail
