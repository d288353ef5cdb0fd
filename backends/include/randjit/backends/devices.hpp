#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "randjit/core/client.hpp"

namespace randjit {

/// Opens `cpu`, `cpu:NAME` (a lesser instruction set, by LLVM's name for it), `cuda`, `cuda:N` or
/// `reference`. Clients of one device share its kernel cache.
Client open_device(std::string_view name = "cpu");

struct DeviceStatus {
  std::string name;
  bool available = false;
  /// What the device is, or why it cannot be used.
  std::string description;
};

std::vector<DeviceStatus> list_devices();

/// Kernels built or loaded by this process so far.
u64 compile_count();

}  // namespace randjit
