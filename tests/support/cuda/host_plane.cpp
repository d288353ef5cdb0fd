// Runs the 32 units of a plane in turns, for a kernel that the host's compiler has built and whose
// units meet. host_prelude.inc declares these functions.

#include <ucontext.h>

#include <array>
#include <vector>

#include "randjit/core/cube.hpp"

namespace randjit::test {
namespace {

struct Plane {
  static constexpr std::size_t stack_bytes = 1 << 18;

  void (*body)(void*, u32) = nullptr;
  void* context = nullptr;
  ucontext_t scheduler{};
  std::array<ucontext_t, plane_size> units{};
  std::vector<char> stacks = std::vector<char>(plane_size * stack_bytes);
  u32 lane = 0;
  u32 ended = 0;
  std::array<u32, plane_size> offered{};
  std::array<u32, plane_size> met{};
};

thread_local Plane plane;

void run_unit() {
  plane.body(plane.context, plane.lane);
  ++plane.ended;
}

}  // namespace

/// Waits for the plane's other units, and gives what each has offered.
const u32* meet_in_plane(u32 value) {
  plane.offered.at(plane.lane) = value;
  swapcontext(&plane.units.at(plane.lane), &plane.scheduler);
  return plane.met.data();
}

/// Returns false if some units ended while others waited for them.
bool run_plane(void (*body)(void*, u32), void* context) {
  plane.body = body;
  plane.context = context;
  plane.ended = 0;
  for (u32 lane = 0; lane < plane_size; ++lane) {
    ucontext_t& unit = plane.units.at(lane);
    getcontext(&unit);
    unit.uc_stack = {&plane.stacks[lane * Plane::stack_bytes], 0, Plane::stack_bytes};
    unit.uc_link = &plane.scheduler;
    makecontext(&unit, run_unit, 0);
  }
  while (plane.ended == 0) {
    for (plane.lane = 0; plane.lane < plane_size; ++plane.lane) {
      swapcontext(&plane.scheduler, &plane.units.at(plane.lane));
    }
    plane.met = plane.offered;
  }
  return plane.ended == plane_size;
}

}  // namespace randjit::test
