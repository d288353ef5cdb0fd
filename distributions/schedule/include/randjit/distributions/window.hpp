#pragma once

#include <optional>
#include "randjit/core/tensor.hpp"

namespace randjit {

/// Says that an output is the box at `start` of a larger tensor, which need not exist anywhere.
struct Window {
  Dims global_shape;
  Dims start;

  static Window whole(const Dims& shape) { return {shape, Dims::filled(shape.size(), 0)}; }
  /// From two options that may be left out. Rejects a start alone.
  static std::optional<Window> from(const std::optional<Dims>& global_shape,
                                    const std::optional<Dims>& start);

  /// Rejects a global shape that is not valid, or in which a box of `shape` does not fit here.
  void require_holds(const Dims& shape) const;

  bool operator==(const Window&) const = default;
};

/// Moves a window's start by `counts[a] * units[a]` on each axis a of the output. The counts are
/// i32 or i64 on the device, and are read when the kernel runs.
struct Shift {
  TensorRef counts;
  Dims units;
};

}  // namespace randjit
