#pragma once

#include "contender.hpp"

namespace randjit::bench {

struct Setting {
  i64 elements;
  /// The CPU's.
  int threads;
  /// If not empty, a folder for the values of each benchmark's first fill.
  std::string samples;
};

/// Registers it with Google Benchmark.
void enter(const Contender& contender, const Setting& setting);

/// Whether a benchmark that ran has failed, which one that is skipped has not.
bool any_failed();

}  // namespace randjit::bench
