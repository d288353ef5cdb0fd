#pragma once

#include "randjit/distributions/detail/derive.hpp"
#include "randjit/distributions/detail/recipe.hpp"
#include "randjit/distributions/engine.hpp"

namespace randjit::detail {

/// How groups of `size` elements are best dealt out to units.
Grouping grouping_for(Engine engine, int size);

/// Block (low, high) of the main stream of `key`.
///
/// `resume` lets a stepped engine go on from where this call left off the last time that the unit
/// ran it, which requires that `key` and `high` are the same each time. `lap` is a u32 that is zero
/// but for positions from 2^60 on, and gives them streams of their own.
Quad<Value> engine_block(Engine engine, const Quad<Value>& key, Value low, Value high, bool resume,
                         Value lap);

}  // namespace randjit::detail
