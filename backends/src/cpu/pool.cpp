// Shares a launch among threads. The caller works too, and helpers take what is left when they
// come.

#include "pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <csignal>
#include <latch>
#include <memory>
#include <mutex>
#include <thread>

#include "affinity.hpp"
#include "openmp_places.hpp"
#include "randjit/backends/detail/lent_threads.hpp"
#include "randjit/core/cube.hpp"
#include "randjit/core/detail/fork.hpp"
#include "thread_limit.hpp"

namespace randjit::detail {
namespace {

/// Ranges that any thread may take, so that a slow core holds no one up.
class Job {
 public:
  Job(u64 count, u64 step, FunctionRef<void(u64, u64)> run)
      : count_(count),
        step_(step),
        run_(run),
        unfinished_(static_cast<i64>(ceil_div(count, step))) {}

  /// A helper that comes after the end finds no range, and so never calls `run`.
  void work() {
    for (u64 begin = 0; (begin = next_.fetch_add(step_, std::memory_order_relaxed)) < count_;) {
      run_(begin, std::min(begin + step_, count_));
      unfinished_.count_down();
    }
  }

  /// The last ranges usually end sooner than a sleeping thread wakes.
  void wait() const {
    constexpr int yields = 200;
    for (int n = 0; n < yields && !unfinished_.try_wait(); ++n) std::this_thread::yield();
    unfinished_.wait();
  }

 private:
  u64 count_;
  u64 step_;
  FunctionRef<void(u64, u64)> run_;
  std::atomic<u64> next_ = 0;
  std::latch unfinished_;
};

/// Threads that sleep between launches, and last as long as the process.
class Pool {
 public:
  static void help(const std::shared_ptr<Job>& job, u64 helpers, const Affinity& affinity) {
    static constinit std::mutex mutex;
    static constinit Pool* pool = nullptr;
    const ForkBarrier barrier;
    const std::lock_guard lock(mutex);
    // A forked child has none of the old pool's threads, so it could not destroy that.
    if (pool == nullptr || pool->generation_ != fork_generation()) pool = new Pool;
    while (pool->threads_ < helpers && pool->start_thread(affinity)) ++pool->threads_;
    // Or tasks would pile up while the threads serve another caller's long launch.
    for (u64 n = 0; n < helpers && pool->queued_ < pool->threads_; ++n) pool->post(job, affinity);
  }

 private:
  /// It inherits a full signal mask, and so leaves signals to the host's own threads.
  bool start_thread(const Affinity& affinity) {
    const auto serve = [](void* pool) -> void* {
      static_cast<Pool*>(pool)->tasks_.run();
      return nullptr;
    };
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread{};
    const bool started = pthread_create(&thread, nullptr, +serve, this) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (!started) return false;
    affinity.confine(thread);
    pthread_detach(thread);
    return true;
  }

  void post(const std::shared_ptr<Job>& job, const Affinity& affinity) {
    boost::asio::post(tasks_, [this, job, affinity] {
      --queued_;
      if (Affinity::current() != affinity) affinity.confine(pthread_self());
      job->work();
    });
    ++queued_;
  }

  boost::asio::io_context tasks_;
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> keep_running_{
      tasks_.get_executor()};
  u64 generation_ = fork_generation();
  u64 threads_ = 0;
  std::atomic<u64> queued_ = 0;
};

}  // namespace

void parallel_ranges(u64 count, u64 grain, int threads, FunctionRef<void(u64, u64)> run) {
  const LentThreads* lent = LentThreads::current();
  const Affinity affinity = without_openmp_binding(Affinity::current());
  const u64 limit = threads > 0 ? threads : default_thread_limit();
  const u64 workers =
      std::min({count / grain, lent != nullptr ? lent->count() : affinity.cores(), limit});
  if (workers <= 1) return run(0, count);

  constexpr u64 ranges_per_worker = 64;
  const u64 step = std::max(ceil_div(grain, 8), count / (workers * ranges_per_worker));
  const auto job = std::make_shared<Job>(count, step, run);
  try {
    if (lent == nullptr) Pool::help(job, workers - 1, affinity);
    for (u64 n = 1; lent != nullptr && n < workers; ++n) lent->post([job] { job->work(); });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // With no memory to spare, the caller does the rest.
  }
  job->work();
  job->wait();
}

}  // namespace randjit::detail
