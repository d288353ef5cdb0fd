// Puts the stand-in driver where the command looks for NVIDIA's. With DROP_LAUNCHES set it runs no
// kernel, which makes a device that gives the wrong bits.

#include <cstdlib>
#include <string_view>

#include "support/cuda/stand_in.hpp"

namespace randjit::test {
namespace {

detail::cu::Result launch_nothing(void*, u32, u32, u32, u32, u32, u32, u32, void*, const void**,
                                  void**) {
  return detail::cu::Result::success;
}

}  // namespace

extern "C" detail::cu::Result cuGetProcAddress_v2(const char* name, void** function, int version,
                                                  u64 flags, int* status) {
  const auto result = stand_in::get_proc_address(name, function, version, flags, status);
  if (std::string_view(name) == "cuLaunchKernel" && std::getenv("DROP_LAUNCHES") != nullptr) {
    *function = reinterpret_cast<void*>(launch_nothing);
  }
  return result;
}

}  // namespace randjit::test
