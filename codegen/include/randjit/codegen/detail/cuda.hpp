#pragma once

#include <string>

#include "randjit/core/detail/failure.hpp"
#include "randjit/core/detail/ir.hpp"

namespace randjit::detail {

struct CudaStatus {
  /// One unit moves it from `clear` to `claimed`, fills in the failure, and makes it `written`.
  enum State : u64 { clear, claimed, written };
  State state = clear;
  Failure failure;
};

/// A verified program as CUDA C++ that includes no header. It defines one `extern "C"` kernel,
/// `program.name`, which takes a 64-bit word for each parameter and runs in cubes of
/// `program.cube_dim`. Buffers must be aligned to their elements. A program that can fail takes two
/// more words: the address of a `CudaStatus`, and a number to add to its messages' numbers.
std::string emit_cuda(const Program& program);

}  // namespace randjit::detail
