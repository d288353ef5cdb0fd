#pragma once

#include "randjit/core/detail/ir.hpp"

namespace randjit::test {

/// A program in which no two units write one element, with all that a launch of it needs.
struct RandomProgram {
  detail::Program program;
  CubeCount count;
  /// For each parameter, a buffer's first contents or a scalar's one word.
  std::vector<std::vector<u64>> arguments;
};

RandomProgram random_program(u64 seed);

}  // namespace randjit::test
