#pragma once

#include <array>

#include "randjit/core/dtype.hpp"

namespace randjit {

/// A `Key` as a launch takes it.
struct KeyWords {
  std::array<u32, 4> words;
};

}  // namespace randjit
