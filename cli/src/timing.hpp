#pragma once

#include "randjit/core/client.hpp"
#include "randjit/core/function_ref.hpp"

namespace randjit::cli {

f64 seconds_taken(FunctionRef<void()> work);

struct Effort {
  /// Batches go on, and short ones grow, until this much time is spent.
  f64 seconds = 0;
  int least_batches = 2;
  i64 calls_per_batch = 1;
};

/// Seconds for one call of `enqueue`, in the best batch. Each is timed until the device is idle.
f64 seconds_per_call(const Client& client, Effort effort, FunctionRef<void()> enqueue);

/// Seconds to store a constant in all of `memory`, whose size is a multiple of 16. No fill of that
/// memory can be much faster.
f64 constant_fill_seconds(const Client& client, const Handle& memory, Effort effort);

}  // namespace randjit::cli
