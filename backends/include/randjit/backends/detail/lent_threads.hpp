#pragma once

#include <functional>

#include "randjit/core/dtype.hpp"

namespace randjit::detail {

/// While one lives, this thread's CPU launches use a host's threads and start none of their own.
class LentThreads {
 public:
  using Task = std::function<void()>;

  /// `post` may run a task at any later time: a launch never waits for one that has not begun.
  LentThreads(u64 count, std::function<void(Task)> post);
  ~LentThreads();
  LentThreads(const LentThreads&) = delete;
  LentThreads& operator=(const LentThreads&) = delete;

  /// Null if this thread has been lent none.
  static const LentThreads* current();

  u64 count() const { return count_; }
  void post(Task task) const { post_(std::move(task)); }

 private:
  u64 count_;
  std::function<void(Task)> post_;
  const LentThreads* outer_;
};

}  // namespace randjit::detail
