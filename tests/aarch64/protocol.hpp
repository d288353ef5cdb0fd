#pragma once

#include "randjit/codegen/detail/llvm.hpp"

// Between support/emulated.cpp and the runner. They share a file of code and then data, and a
// socket. The runner first sends its imports as a linker script that ends in a zero byte. It then
// answers each Order with one byte, once the kernel has run.

namespace randjit::test::emulation {

inline constexpr int socket_descriptor = 0;
inline constexpr int memory_descriptor = 1;

/// The linker bridges the distance to the imports.
inline constexpr u64 code_address = u64{1} << 30;
inline constexpr u64 code_size = u64{1} << 30;
inline constexpr u64 data_size = u64{1} << 30;

struct Order {
  u64 entry;
  /// Where in the data to leave the launch's `Failure`.
  u64 failure;
  std::array<u64, 3> units;
  std::array<u64, 3> cube_count;
  /// For a program whose units cooperate.
  std::optional<detail::CubeMemory> cube;
  u64 argument_count;
  std::array<u64, 256> arguments;
  /// Those that are offsets into the data.
  std::array<bool, 256> is_buffer;
};

}  // namespace randjit::test::emulation
