#pragma once

#include "randjit/core/function_ref.hpp"

namespace randjit::detail {

/// While one lives, this thread's long work on the host calls `poll` every so often, with no
/// lock held. An exception from it abandons the work and leaves the output partly written.
class InterruptPoint {
 public:
  explicit InterruptPoint(FunctionRef<void()> poll);
  ~InterruptPoint();
  InterruptPoint(const InterruptPoint&) = delete;
  InterruptPoint& operator=(const InterruptPoint&) = delete;

  static bool exists();
  /// Calls this thread's innermost one, if there is any.
  static void poll();

 private:
  FunctionRef<void()> poll_;
  const InterruptPoint* outer_;
};

}  // namespace randjit::detail
