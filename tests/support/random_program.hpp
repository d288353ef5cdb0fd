#pragma once

#include "randjit/core/client.hpp"
#include "randjit/core/detail/ir.hpp"

namespace randjit::test {

/// A program in which no two units write one element, with all that a launch of it needs.
struct RandomProgram {
  detail::Program program;
  CubeCount count;
  /// For each parameter, a buffer's first contents or a scalar's one word.
  std::vector<std::vector<u64>> arguments;
};

/// How far a program's units work together.
enum class Teamwork : u8 {
  none,
  /// Shared memory, barriers and atomics, and plane operations that the whole cube reaches.
  cubes,
  /// Also plane operations that only some planes reach.
  planes,
};

RandomProgram random_program(u64 seed, Teamwork teamwork = Teamwork::none,
                             std::span<const DType> types = all_dtypes);

/// Where the device's buffers first differ from the interpreter's after a launch. Empty if nowhere.
std::string first_difference(const Client& client, const RandomProgram& made);

/// A number from the environment.
u64 setting(const char* name, u64 otherwise);

}  // namespace randjit::test
