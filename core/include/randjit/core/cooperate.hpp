#pragma once

#include "randjit/core/value.hpp"

// How the units of a cube work together. Every unit of the cube must reach a `sync_cube`, and every
// unit of a plane a plane operation. A kernel in which that may not be so is refused.
//
// A plane is 32 units on every device, or fewer at the end of a cube. Its floats combine in one
// order, so results have the same bits everywhere.

namespace randjit {

/// Waits for all the units of the cube. Each then sees what the others have stored.
void sync_cube();

/// Lane i adds lane i + 16, then i + 8, 4, 2 and 1, and all get the result of lane 0.
Value plane_sum(Value value);
/// NaN if any value is.
Value plane_min(Value value);
Value plane_max(Value value);

/// The sum of the lanes up to this one.
Value plane_inclusive_sum(Value value);
/// The inclusive sum of the lane before, or zero.
Value plane_exclusive_sum(Value value);

/// The value at `lane`, an integer that is taken modulo 32. A lane with no unit gives zero.
Value plane_shuffle(Value value, Value lane);
/// `plane_shuffle`, from the lane that the plane's first unit names.
Value plane_broadcast(Value value, Value lane);

Value plane_any(Value condition);
Value plane_all(Value condition);
/// A u32 with a bit for each lane whose condition holds.
Value plane_ballot(Value condition);

}  // namespace randjit
