#pragma once

#include <vector>

#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/ir.hpp"

// The table of backends. `open_device`, the bindings and `randjit emit` know no other list of them.

namespace randjit::detail {

/// A form in which a backend's code can be shown, with no such device at hand.
struct EmitTarget {
  std::string_view name;
  /// `arch` is empty for the default.
  std::string (*text)(const Program& program, std::string_view arch);
};

struct Backend {
  /// A device is called this, or this and a colon and a `variant`.
  std::string_view name;
  /// How errors show the variant, as in `N`. Empty if it takes none.
  std::string_view variant;
  /// What the bare name stands for.
  std::string_view default_variant;
  std::shared_ptr<Device> (*make)(std::string_view variant);
  std::vector<DeviceStatus> (*list)(std::string_view name);

  Place::Kind place;
  /// DLPack's `DLDeviceType`s of memory at that place.
  std::vector<int> dlpack_types;

  /// Those of a usual device, which are enough to trace its programs.
  DeviceProperties typical;
  std::vector<EmitTarget> emit_targets;
};

/// The first of each place is the one that fills memory there by default.
std::span<const Backend> backends();

}  // namespace randjit::detail
