#pragma once

#include "randjit/backends/detail/table.hpp"
#include "randjit/core/detail/device.hpp"

// What the table of backends is made from. A `make_` function gives a new device, or throws an
// Error that says why it cannot.

namespace randjit::detail {

/// `processor` is LLVM's name for an instruction set, or empty for the host's.
std::shared_ptr<Device> make_cpu_device(std::string_view processor);
std::shared_ptr<Device> make_reference_device();

Backend cuda_backend();

/// Opens the device to see.
DeviceStatus status_of(const std::string& name);

}  // namespace randjit::detail
