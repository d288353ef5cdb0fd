#pragma once

#include <array>
#include <string>

#include "randjit/core/tensor.hpp"

namespace randjit {

class Client;

/// The units of a plane, on every device: those of a cube whose `unit_pos() / 32` is the same.
inline constexpr u32 plane_size = 32;

/// The shared memory that every device gives a cube.
inline constexpr u64 portable_shared_bytes = u64{48} << 10;

/// Units per cube. It is part of a kernel's identity, so a new one compiles again.
struct CubeDim {
  u32 x = 1;
  u32 y = 1;
  u32 z = 1;

  static constexpr CubeDim single() { return {}; }
  /// (plane size, planes, 1) with up to eight planes, for a launch of about `units` units.
  static CubeDim for_units(const Client& client, u64 units);

  constexpr u64 units() const { return u64{x} * y * z; }
  constexpr u32 operator[](int axis) const { return std::array{x, y, z}[axis]; }
  bool operator==(const CubeDim&) const = default;
};

/// Cubes per launch. Zero on any axis launches nothing.
struct CubeCount {
  u64 x = 1;
  u64 y = 1;
  u64 z = 1;

  constexpr bool empty() const { return x == 0 || y == 0 || z == 0; }
  constexpr u64 operator[](int axis) const { return std::array{x, y, z}[axis]; }
  bool operator==(const CubeCount&) const = default;
};

struct DeviceProperties {
  /// What `open_device` takes, as in `cuda:0`.
  std::string name;
  std::string description;
  Place place;
  /// Cubes run in hardware, where a unit costs something to start and stores go by whole planes.
  bool is_gpu = false;
  u32 plane_size = randjit::plane_size;
  u64 max_shared_bytes = portable_shared_bytes;
  u32 max_units_per_cube = 1024;
  CubeDim max_cube_dim{1024, 1024, 64};
  CubeCount max_cube_count;
  /// Units that a GPU holds at once.
  u64 resident_units = 0;
};

constexpr u64 ceil_div(u64 dividend, u64 divisor) {
  return (dividend / divisor) + (dividend % divisor != 0 ? 1 : 0);
}

/// Enough cubes for `units` units, within the device's limits. Surplus units must guard themselves.
CubeCount cube_count_elemwise(const Client& client, u64 units, CubeDim dim);

}  // namespace randjit
