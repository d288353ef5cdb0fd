#pragma once

#include "randjit/core/control.hpp"
#include "randjit/distributions/detail/derive.hpp"

// Sobol points in Gray-code order, by random access.

namespace randjit::detail {

inline constexpr u32 sobol_dimensions = 3667;
inline constexpr u32 sobol_bits = 32;

/// Joe and Kuo's direction numbers, `sobol_bits` for each dimension, with their bits reversed.
std::span<const u32> sobol_directions();

/// A coordinate of point `number`, a u32, as a u64 fraction. `direction` reads that table. If
/// `scrambles`, the key decides a nested uniform scrambling, and random bits follow the point's 32.
Value sobol_coordinate(FunctionRef<Value(Value)> direction, Value number, Value dimension,
                       const Quad<Value>& key, Value scrambles);

}  // namespace randjit::detail
