#pragma once

#include "randjit/backends/devices.hpp"
#include "randjit/core/tensor.hpp"

namespace randjit::bindings {

/// The device that fills memory at `place` when the caller names none.
inline Client client_for(Place place) {
  if (place.kind == Place::Kind::cuda) return open_device(place.to_string());
  static const Client cpu = open_device("cpu");
  return cpu;
}

}  // namespace randjit::bindings
