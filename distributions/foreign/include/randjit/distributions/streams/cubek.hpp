#pragma once

#include "randjit/core/cube.hpp"

// What cubek's host code works out before a launch.

namespace randjit {

/// The four words that launch number `launch`, from 0, takes after `seed(seed)`.
std::array<u32, 4> cubek_launch_seeds(u64 seed, u64 launch);

/// The cube that cubecl picks for `elements` on a GPU. NVIDIA's planes have 32 units.
CubeDim cubek_cube_dim(u64 elements, u32 plane_size = 32);

/// cubek's grid, which it computes in f32. For some large tensors that is too small, and randjit
/// goes on into further rows.
CubeCount cubek_cube_count(u64 elements, CubeDim dim);

}  // namespace randjit
