#pragma once

#include "randjit/core/dtype.hpp"

namespace randjit::detail {

/// The most threads for a caller who names no number: RANDJIT_NUM_THREADS, else OMP_NUM_THREADS,
/// else the cgroup's quota. Each process reads them once. Rejects a bad RANDJIT_NUM_THREADS.
u64 default_thread_limit();

}  // namespace randjit::detail
