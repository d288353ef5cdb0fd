#include "support/devices.hpp"

#include "randjit/backends/devices.hpp"

namespace randjit::test {

std::vector<std::string> suite_devices() {
  return {
      "reference",
      "cpu",
#if defined(__x86_64__)
      "cpu:x86-64-v2",
#endif
  };
}

Client open_test_device(const std::string& name) { return open_device(name); }

}  // namespace randjit::test
