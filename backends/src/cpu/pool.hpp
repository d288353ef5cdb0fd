#pragma once

#include "randjit/core/dtype.hpp"
#include "randjit/core/function_ref.hpp"

namespace randjit::detail {

/// Calls `run(begin, end)` on ranges that cover [0, count) once, and returns when all are done.
/// It uses at most `threads` threads (0 for `default_thread_limit`), only cores that the caller may
/// run on, and one thread for every `grain` items at most. `run` must not throw.
void parallel_ranges(u64 count, u64 grain, int threads, FunctionRef<void(u64, u64)> run);

}  // namespace randjit::detail
