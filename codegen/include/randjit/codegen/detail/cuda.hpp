#pragma once

#include <string>

#include "randjit/core/detail/ir.hpp"

namespace randjit::detail {

/// A verified program as CUDA C++ that includes no header. It defines one `extern "C"` kernel,
/// `program.name`, which takes a 64-bit word for each parameter and runs in cubes of
/// `program.cube_dim`. Buffers must be aligned to their elements.
std::string emit_cuda(const Program& program);

}  // namespace randjit::detail
