#pragma once

#include <array>

#include "randjit/core/value.hpp"

// Functions of random words: u32 gives f32 and u64 gives f64. None branches or gives NaN, an
// infinity or zero.

namespace randjit {

/// -log(u) for u = (word + 1/2) / 2^bits: a standard exponential, accurate even where u is near 1.
Value neg_log_unit(Value word);

/// The cosine and sine of an angle that is uniform on the circle. The word's top bit negates both.
/// Its next 24 bits (51 of a u64) pick the midpoint of a step between -pi/2 and pi/2.
std::array<Value, 2> unit_circle(Value word);

/// Two independent standard normals: `unit_circle(angle_word)` times sqrt(-2 log(u)), with the u
/// that `neg_log_unit` takes from `radius_word`.
std::array<Value, 2> box_muller(Value radius_word, Value angle_word);

}  // namespace randjit
