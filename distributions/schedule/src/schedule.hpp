#pragma once

#include "geometry.hpp"

// Which units serve which rows.

namespace randjit::detail {

/// The part that a kernel is compiled for. It depends on no extent.
struct Schedule {
  CubeDim dim;
  /// Each unit loops over the row in steps of the grid's width, which spreads its set-up cost.
  bool grid_stride = false;
  /// A cube's units all lie along y, and each launch says how many of them serve one row. So one
  /// kernel keeps its planes full whether rows are few and long or many and short.
  bool shares_cubes = false;
  /// The fill is in place, and the host does not wait to learn whether its check has passed.
  bool has_mailbox = false;
  /// As `Builder` has it.
  bool rolls_loops = false;
  /// A GPU has too little shared memory for that.
  bool has_room_for_notes = false;
  /// The units that make one item together: 1, or a plane.
  u32 team = 1;
};

/// The part that each launch chooses.
struct Grid {
  CubeCount count;
  /// Where rows share cubes, each has 2^row_bits of a cube's units.
  u32 row_bits = 0;
  /// How many one launch covers.
  u64 rows = 0;
};

Schedule schedule_for(const DeviceProperties& device, const Geometry& geometry);
Grid grid_for(const DeviceProperties& device, const Geometry& geometry, const Schedule& schedule);

}  // namespace randjit::detail
