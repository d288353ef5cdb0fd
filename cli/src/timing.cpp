#include "timing.hpp"

#include <chrono>
#include <limits>

#include "constant_fill.hpp"

namespace randjit::cli {

f64 seconds_taken(FunctionRef<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<f64>(std::chrono::steady_clock::now() - start).count();
}

f64 seconds_per_call(const Client& client, Effort effort, FunctionRef<void()> enqueue) {
  client.sync();
  f64 best = std::numeric_limits<f64>::infinity();
  f64 spent = 0;
  i64 calls = effort.calls_per_batch;
  for (int batch = 0; batch < effort.least_batches || spent < effort.seconds; ++batch) {
    const f64 taken = seconds_taken([&] {
      for (i64 call = 0; call < calls; ++call) enqueue();
      client.sync();
    });
    best = std::min(best, taken / static_cast<f64>(calls));
    spent += taken;
    // Until the clock and the wait no longer count.
    constexpr f64 long_batch = 0.002;
    if (taken < long_batch && spent < effort.seconds) calls *= 2;
  }
  return best;
}

f64 constant_fill_seconds(const Client& client, const Handle& memory, Effort effort) {
  const TensorRef out(memory, DType::u32, {static_cast<i64>(memory.size() / 4)});
  f64 best = std::numeric_limits<f64>::infinity();
  for (const int lines : constant_fill_lines) {
    const BoundLaunch fill = constant_fill(client, out, lines);
    fill.run();
    best = std::min(best, seconds_per_call(client, effort, [&] { fill.run(); }));
    if (!client.properties().is_gpu) break;
  }
  return best;
}

}  // namespace randjit::cli
