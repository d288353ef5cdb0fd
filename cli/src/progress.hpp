#pragma once

#include <chrono>

#include "randjit/core/dtype.hpp"

namespace randjit::cli {

/// A bar on standard error, if that is a terminal. It is erased at the end.
class Progress {
 public:
  /// `rate` names a million of what is counted, each second.
  Progress(u64 total, const char* rate) : total_(total), rate_(rate) {}
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void advance(u64 more);

 private:
  using Clock = std::chrono::steady_clock;

  u64 total_;
  const char* rate_;
  u64 done_ = 0;
  bool shown_ = false;
  Clock::time_point started_ = Clock::now();
  Clock::time_point next_drawing_ = started_;
};

}  // namespace randjit::cli
