#pragma once

#include "randjit/backends/devices.hpp"
#include "randjit/core/tensor.hpp"

namespace randjit::bindings {

/// The device that fills memory at `place` when the caller names none. In a build without LLVM
/// the host's is the interpreter.
inline Client client_for(Place place) {
  if (place != Place::host()) return open_device(place.to_string());
  static const Client host = open_device(RANDJIT_HOST_DEVICE);
  return host;
}

}  // namespace randjit::bindings
