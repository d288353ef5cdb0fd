#pragma once

#include "randjit/codegen/detail/llvm.hpp"
#include "randjit/core/detail/device.hpp"

namespace randjit::detail {

/// What a launch needs to know of a program.
struct Summary {
  std::array<char, 68> name;
  CubeDim dim;
  UnitCost cost;
  std::optional<CubeMemory> cube;
  u64 message_count;
};

std::shared_ptr<const Executable> load_kernel(const Summary& summary, const CpuTarget& target,
                                              std::vector<std::string> messages,
                                              const std::string& object);

}  // namespace randjit::detail
