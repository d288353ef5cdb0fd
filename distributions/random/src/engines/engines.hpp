#pragma once

#include "randjit/distributions/detail/derive.hpp"
#include "randjit/distributions/engine.hpp"

namespace randjit::detail {

/// `taus_lcg` is made in tiles of this many virtual units, each of which steps through this many
/// blocks. Block n of a tile is step n / 64 of unit n % 64. Both numbers are part of the stream.
inline constexpr u32 taus_tile_units = 64;
inline constexpr u32 taus_tile_steps = 32;

/// Block (low, high) of the main stream of `key`.
///
/// `resume` lets a stepped engine go on from where this call left off the last time that the unit
/// ran it, which requires that `key` and `high` are the same each time. `lap` is a u32 that is zero
/// but for positions from 2^60 on, and gives them streams of their own.
Quad<Value> engine_block(Engine engine, const Quad<Value>& key, Value low, Value high, bool resume,
                         Value lap);

}  // namespace randjit::detail
