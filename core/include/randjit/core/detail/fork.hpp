#pragma once

#include "randjit/core/dtype.hpp"

namespace randjit::detail {

/// While one lives, `fork` waits. Hold it around every lock and compiler call, so that a child
/// never inherits a lock or half-done work whose thread it lacks. It may be nested.
class ForkBarrier {
 public:
  ForkBarrier() { enter(); }
  ~ForkBarrier() { leave(); }
  ForkBarrier(const ForkBarrier&) = delete;
  ForkBarrier& operator=(const ForkBarrier&) = delete;

  /// For a span that is not a scope.
  static void enter();
  static void leave();
};

/// Grows by one in each forked child, which is how threads and drivers learn that they are gone.
u64 fork_generation();

}  // namespace randjit::detail
