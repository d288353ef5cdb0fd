#pragma once

#include <string>
#include <vector>

#include "randjit/core/client.hpp"

namespace randjit::test {

/// Every device that the shared suites run on, whether or not this machine has it.
std::vector<std::string> suite_devices();

/// Like `open_device`, and also opens the devices that only tests have.
Client open_test_device(const std::string& name);

}  // namespace randjit::test
