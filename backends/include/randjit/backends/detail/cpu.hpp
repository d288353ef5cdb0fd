#pragma once

#include "randjit/codegen/detail/llvm.hpp"
#include "randjit/core/detail/device.hpp"

// `processor` is LLVM's name for any x86-64 or AArch64 processor, whether or not the host can run
// its code, or empty for the host. Without LLVM these throw an `unavailable` Error.

namespace randjit::detail {

CpuTarget cpu_target(std::string_view processor);

std::string cpu_object(const Program& program, std::string_view processor);
std::string cpu_assembly(const Program& program, std::string_view processor);

/// A device that compiles for the host what the emitter writes for `target`.
std::shared_ptr<Device> make_cpu_device_for(const CpuTarget& target);

}  // namespace randjit::detail
