#include "randjit/core/cube.hpp"

#include <bit>

#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit {

CubeDim CubeDim::for_units(const Client& client, u64 units) {
  const DeviceProperties& device = client.properties();
  const u64 most_planes = std::clamp<u64>(device.max_units_per_cube / device.plane_size, 1, 8);
  const u64 planes = std::bit_floor(std::clamp<u64>(units / device.plane_size, 1, most_planes));
  return {device.plane_size, static_cast<u32>(planes), 1};
}

CubeCount cube_count_elemwise(const Client& client, u64 units, CubeDim dim) {
  const DeviceProperties& device = client.properties();
  detail::require_within_limits(device, {}, dim);
  CubeCount count{ceil_div(units, dim.units()), 1, 1};
  for (; count.x > device.max_cube_count.x; count.y *= 2) count.x = ceil_div(count.x, 2);
  for (; count.y > device.max_cube_count.y; count.z *= 2) count.y = ceil_div(count.y, 2);
  detail::require_within_limits(device, count, dim);
  return count;
}

void detail::require_within_limits(const DeviceProperties& device, const Program& program) {
  if (shared_bytes(program) > device.max_shared_bytes) {
    reject("{} takes {} bytes of shared memory; {} allows {} for a cube", program.name,
           shared_bytes(program), device.name, device.max_shared_bytes);
  }
}

void detail::require_within_limits(const DeviceProperties& device, CubeCount count, CubeDim dim) {
  const CubeDim most = device.max_cube_dim;
  if (dim.x > most.x || dim.y > most.y || dim.z > most.z || dim.units() == 0 ||
      dim.units() > device.max_units_per_cube) {
    reject(
        "cube dim is ({}, {}, {}); {} allows from (1, 1, 1) to ({}, {}, {}), and {} units in all",
        dim.x, dim.y, dim.z, device.name, most.x, most.y, most.z, device.max_units_per_cube);
  }
  const CubeCount limit = device.max_cube_count;
  u64 units = dim.units();
  bool allowed = true;
  for (int axis = 0; axis < 3; ++axis) {
    allowed = allowed && count[axis] <= limit[axis] &&
              !__builtin_mul_overflow(units, count[axis], &units);
  }
  if (!allowed || units > u64{1} << 62) {
    reject("cube count is ({}, {}, {}); {} allows up to ({}, {}, {}), and 2^62 units in all",
           count.x, count.y, count.z, device.name, limit.x, limit.y, limit.z);
  }
}

}  // namespace randjit
