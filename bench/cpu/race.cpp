#include "race.hpp"

#include <algorithm>
#include <chrono>

namespace randjit::bench {

void race(benchmark::State& state, i64 elements, const std::vector<Contender>& contenders) {
  // Enough calls in one timing that reading the clock does not count.
  const i64 calls = std::clamp<i64>((i64{1} << 17) / elements, 1, 500);
  std::vector<f64> best(contenders.size(), 0);
  for (const Contender& contender : contenders) contender.run();
  while (state.KeepRunning()) {
    for (std::size_t n = 0; n < contenders.size(); ++n) {
      const auto start = std::chrono::steady_clock::now();
      for (i64 call = 0; call < calls; ++call) contenders[n].run();
      const std::chrono::duration<f64, std::nano> taken = std::chrono::steady_clock::now() - start;
      best[n] = std::max(best[n], static_cast<f64>(elements * calls) / taken.count());
    }
  }
  for (std::size_t n = 0; n < contenders.size(); ++n) {
    state.counters[contenders[n].name] = best[n];
    if (n > 0) state.counters["x_" + contenders[n].name] = best[0] / best[n];
  }
}

}  // namespace randjit::bench
