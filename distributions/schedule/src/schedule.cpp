// Cube sizes and counts. A GPU's are tuned so that its planes stay full.

#include "schedule.hpp"

#include <bit>

namespace randjit::detail {
namespace {

constexpr u32 planes_in_cube = 8;

/// How many items each unit of a GPU should take, of `items` in all.
u64 passes_for(const DeviceProperties& device, const Geometry& geometry, u64 items) {
  // Several waves of cubes even out the end of the launch.
  constexpr u64 waves = 4;
  const u64 in_waves = ceil_div(items, waves * device.resident_units);
  // A single element or draw may be long work, and then more units matter more.
  if (geometry.grouping.size == 0) return in_waves;
  // Setting out costs as much as two cheap passes. Up to eight spread that, as long as they leave
  // about a cube for each multiprocessor.
  constexpr u64 passes = 8;
  constexpr u64 cubes_in_multiprocessor = 8;
  return std::max(
      in_waves, std::min(passes, ceil_div(cubes_in_multiprocessor * items, device.resident_units)));
}

/// The power of two of a cube's units that serve a row, which has `items` and wants `units`.
u32 row_bits_for(const Geometry& geometry, u64 units, u64 items) {
  // Fewer neighbours would store parts of sectors.
  const bool stores_lines = geometry.grouping.size != 0 && geometry.band == 0;
  const u64 neighbours = std::min<u64>(items, stores_lines ? 4 : 8);
  u64 share = std::bit_ceil(std::clamp<u64>(units, neighbours, u64{plane_size} * planes_in_cube));
  // A row's last pass leaves part of its share of a plane idle.
  const auto idle = [&] { return (0 - items) % std::min<u64>(share, plane_size); };
  while (share / 2 >= neighbours && idle() > items / 8) share /= 2;
  return std::countr_zero(share);
}

}  // namespace

Schedule schedule_for(const DeviceProperties& device, const Geometry& geometry) {
  if (!device.is_gpu) {
    // Whole cubes spare the passes their masks.
    const u32 units = geometry.takes_notes ? plane_size : geometry.grouping.spacing();
    return {.dim = {units}, .rolls_loops = true, .has_room_for_notes = geometry.takes_notes};
  }
  const u32 units = plane_size * planes_in_cube;
  const bool has_rows = geometry.shape.size() > 1;
  return {.dim = has_rows ? CubeDim{1, units} : CubeDim{units},
          .grid_stride = geometry.grouping.steps == 1,
          .shares_cubes = has_rows,
          .has_mailbox = geometry.in_place,
          .team = geometry.fills_a_plane && !has_rows ? plane_size : 1};
}

Grid grid_for(const DeviceProperties& device, const Geometry& geometry, const Schedule& schedule) {
  const Grouping grouping = geometry.grouping;
  const u64 rows = geometry.rows();
  const u64 segments = geometry.segments();
  const u64 items = ceil_div(geometry.items(), u64{grouping.pitch} * grouping.steps) *
                    grouping.pitch * schedule.team;
  const u64 units = schedule.grid_stride
                        ? ceil_div(items, passes_for(device, geometry, items * rows * segments))
                        : items;
  const u32 bits = schedule.shares_cubes ? row_bits_for(geometry, units, items) : 0;
  const u64 rows_in_cube = schedule.dim.y >> bits;
  const CubeCount count{ceil_div(units, u64{schedule.dim.x} << bits),
                        std::min(ceil_div(rows, rows_in_cube), device.max_cube_count.y), segments};
  return {count, bits, count.y * rows_in_cube};
}

}  // namespace randjit::detail
