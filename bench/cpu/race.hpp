#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>
#include <vector>

#include "randjit/core/dtype.hpp"

namespace randjit::bench {

struct Contender {
  std::string name;
  std::function<void()> run;
};

/// Runs the contenders in turn, again and again, so that all meet the same noise. Reports each
/// one's best rate in elements per nanosecond, and as `x_NAME` how many times faster the first one
/// is.
void race(benchmark::State& state, i64 elements, const std::vector<Contender>& contenders);

}  // namespace randjit::bench
