#pragma once

#include "randjit/core/control.hpp"
#include "randjit/distributions/detail/derive.hpp"

// Sobol points in Gray-code order, by random access.

namespace randjit::detail {

inline constexpr u32 sobol_dimensions = 3667;
inline constexpr u32 sobol_bits = 32;

/// The most coordinates that are made at once. The table has room for a last line to overshoot.
inline constexpr u32 sobol_line = 4;

/// Joe and Kuo's direction numbers, `sobol_bits` for each dimension, with their bits reversed.
std::span<const u32> sobol_directions();

/// `count` coordinates of point `number`, a u32, from dimension `first` on, as u64 fractions.
/// `direction` reads that table. If `scrambles`, the key decides a nested uniform scrambling, and
/// random bits follow the point's 32.
Line sobol_coordinates(FunctionRef<Value(Value)> direction, Value number, Value first, u32 count,
                       const Quad<Value>& key, Value scrambles);

}  // namespace randjit::detail
