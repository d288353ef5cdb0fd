#pragma once

#include "randjit/core/detail/device.hpp"

// Each makes a new device, or throws an Error that says why it cannot.

namespace randjit::detail {

/// `processor` is LLVM's name for an instruction set, or empty for the host's.
std::shared_ptr<Device> make_cpu_device(std::string_view processor);
std::shared_ptr<Device> make_reference_device();

}  // namespace randjit::detail
