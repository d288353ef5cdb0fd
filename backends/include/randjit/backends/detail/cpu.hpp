#pragma once

#include "randjit/codegen/detail/llvm.hpp"

// `processor` is LLVM's name for any x86-64 or AArch64 processor, whether or not the host can run
// its code, or empty for the host. Without LLVM these throw an `unavailable` Error.

namespace randjit::detail {

CpuTarget cpu_target(std::string_view processor);

std::string cpu_assembly(const Program& program, std::string_view processor);

}  // namespace randjit::detail
