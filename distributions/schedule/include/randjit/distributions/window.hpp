#pragma once

#include "randjit/core/tensor.hpp"

namespace randjit {

/// Says that an output is the box at `start` of a larger tensor, which need not exist anywhere.
struct Window {
  Dims global_shape;
  Dims start;

  bool operator==(const Window&) const = default;
};

/// Moves a window's start by `counts[a] * units[a]` on each axis a of the output. The counts are
/// i32 or i64 on the device, and are read when the kernel runs.
struct Shift {
  TensorRef counts;
  Dims units;
};

}  // namespace randjit
