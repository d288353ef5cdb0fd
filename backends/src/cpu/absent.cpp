#include "../backends.hpp"
#include "randjit/backends/detail/cpu.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {
namespace {

[[noreturn]] void absent() {
  fail(ErrorKind::unavailable, "the cpu device is missing: randjit was built without LLVM");
}

}  // namespace

std::shared_ptr<Device> make_cpu_device(std::string_view /*processor*/) { absent(); }
std::shared_ptr<Device> make_cpu_device_for(const CpuTarget& /*target*/) { absent(); }
CpuTarget cpu_target(std::string_view /*processor*/) { absent(); }
std::string cpu_object(const Program& /*program*/, std::string_view /*processor*/) { absent(); }
std::string cpu_assembly(const Program& /*program*/, std::string_view /*processor*/) { absent(); }

}  // namespace randjit::detail
