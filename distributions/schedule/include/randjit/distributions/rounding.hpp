#pragma once

#include "randjit/core/value.hpp"

namespace randjit {

/// What stands in the place of an invalid element, for those who cannot be told: NaN, a signed
/// type's minimum, an unsigned type's maximum, false.
Value invalid_value(DType type);

/// Whether an integer type holds the number, or a float's whole part.
Value fits_in(DType dtype, Value number);
/// An integer as the nearest that an integer type holds.
Value saturated(Value integer, DType dtype);

/// A sampler's result as it is stored. Floats round to nearest. A result that an integer dtype
/// cannot hold makes the element invalid.
Value to_stored(Value result, DType dtype);

/// The number up to which a type holds every whole number.
u64 largest_whole(DType type);

/// One step past a float type's largest number. It is infinite for those that reach as far as f32.
f64 reach_of(DType type);

/// The least number of float type `dtype` that is at least `bound`, or above it if `strictly`.
/// The result has the type of `bound`.
Value round_up_to(DType dtype, Value bound, bool strictly = false);
/// The greatest number of float type `dtype` that is at most `bound`, or below it if `strictly`.
Value round_down_to(DType dtype, Value bound, bool strictly = false);

}  // namespace randjit
