#pragma once

#include <cstddef>
#include <string_view>

#include "randjit/core/detail/fork.hpp"

namespace randjit::detail {

/// Goes before a call into a library that cannot recover from a failed allocation. It throws an
/// `out_of_memory` Error unless the process could map `bytes` more, on top of what other threads'
/// instances count on. It sets nothing aside, so the host may still take that memory first.
/// It holds a `ForkBarrier`.
class SpareMemory {
 public:
  /// `purpose` completes "not enough memory to".
  SpareMemory(std::size_t bytes, std::string_view purpose);
  ~SpareMemory();
  SpareMemory(const SpareMemory&) = delete;
  SpareMemory& operator=(const SpareMemory&) = delete;

  static bool exists(std::size_t bytes);

 private:
  ForkBarrier barrier_;
  std::size_t bytes_;
};

}  // namespace randjit::detail
