#pragma once

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>

#include "randjit/core/dtype.hpp"

namespace randjit::detail {

/// A set of cores.
class Affinity {
 public:
  /// Those that this thread may run on.
  static Affinity current() {
    Affinity affinity;
    sched_getaffinity(0, sizeof affinity.mask_, affinity.mask_.data());
    return affinity;
  }
  void confine(pthread_t thread) const {
    pthread_setaffinity_np(thread, sizeof mask_, mask_.data());
  }

  void add(int core) { CPU_SET_S(core, sizeof mask_, mask_.data()); }
  u64 cores() const { return std::max(CPU_COUNT_S(sizeof mask_, mask_.data()), 1); }
  bool operator==(const Affinity& other) const {
    return CPU_EQUAL_S(sizeof mask_, mask_.data(), other.mask_.data());
  }

 private:
  /// Room for the 8192 cores that Linux supports.
  std::array<cpu_set_t, 8> mask_{};
};

}  // namespace randjit::detail
