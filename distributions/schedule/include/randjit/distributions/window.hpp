#pragma once

#include "randjit/core/dims.hpp"

namespace randjit {

/// Says that an output is the box at `start` of a larger tensor, which need not exist anywhere.
struct Window {
  Dims global_shape;
  Dims start;

  bool operator==(const Window&) const = default;
};

}  // namespace randjit
