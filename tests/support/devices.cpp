#include "support/devices.hpp"

#include "randjit/backends/detail/cpu.hpp"
#include "randjit/backends/devices.hpp"
#include "support/cuda/host_build.hpp"
#include "support/cuda/stand_in.hpp"
#include "support/emulated.hpp"

namespace randjit::test {

std::vector<std::string> suite_devices() {
  return {
      "reference",     "cpu",
#if defined(__x86_64__)
      "cpu:x86-64-v2",
#endif
      "ptx",           "cuda",
  };
}

Client open_test_device(const std::string& name) {
  // The CUDA backend over the stand-in driver, which interprets what NVRTC makes for each GPU.
  if (name == "ptx" || name == "ptx:sm_90") return stand_in::open(stand_in::sm_90);
  if (name == "ptx:sm_75") return stand_in::open(stand_in::sm_75);
  if (name == "ptx:sm_80") return stand_in::open(stand_in::sm_80);
  if (name == "ptx:sm_120") return stand_in::open(stand_in::sm_120);
  // The host, running the vectors that are emitted for a processor that it may lack.
  if (name.starts_with("as:")) {
    // LLVM can split any vector for the host but those of its AES instructions.
    const detail::CpuTarget host = detail::cpu_target("");
    detail::CpuTarget target = detail::cpu_target(name.substr(3));
    target.aes = host.aes;
    target.aes_lanes = host.aes_lanes;
    return Client(detail::make_cpu_device_for(target));
  }
  if (name.starts_with("qemu:")) return open_emulated(name.substr(5));
  if (name == "cuda-source") return open_host_build();
  return open_device(name);
}

}  // namespace randjit::test
