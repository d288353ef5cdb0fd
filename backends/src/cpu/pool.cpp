#include "pool.hpp"

#include <pthread.h>
#include <pthreadpool.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <csignal>
#include <memory>
#include <mutex>

#include "affinity.hpp"
#include "openmp_places.hpp"
#include "randjit/core/cube.hpp"
#include "randjit/core/detail/fork.hpp"
#include "thread_limit.hpp"

namespace randjit::detail {
namespace {

/// Ranges that any thread may take, so that a slow core holds no one up.
struct Job {
  u64 count;
  u64 step;
  FunctionRef<void(u64, u64)> run;
  std::atomic<u64> next = 0;

  bool run_one() {
    const u64 begin = next.fetch_add(step, std::memory_order_relaxed);
    if (begin >= count) return false;
    run(begin, std::min(begin + step, count));
    return true;
  }
};

/// How many of `wanted` more threads can live at once.
u64 startable_threads(u64 wanted) {
  const std::unique_ptr<pthread_t[]> threads(new (std::nothrow) pthread_t[wanted]);
  std::mutex hold;
  const auto wait = [](void* held) -> void* {
    const std::lock_guard lock(*static_cast<std::mutex*>(held));
    return nullptr;
  };
  u64 started = 0;
  {
    const std::lock_guard lock(hold);
    while (threads && started < wanted &&
           pthread_create(&threads[started], nullptr, +wait, &hold) == 0) {
      ++started;
    }
  }
  for (u64 n = 0; n < started; ++n) pthread_join(threads[n], nullptr);
  return started;
}

/// Null, which stands for the caller alone, if no thread can start. pthreadpool waits for ever for
/// a thread that did not start, so it is asked for at most half of those that just did.
pthreadpool_t create_threads(u64 workers) {
  const u64 helpers = startable_threads(2 * (workers - 1)) / 2;
  return helpers == 0 ? nullptr : pthreadpool_create(1 + helpers);
}

/// Threads that serve one job at a time. They last as long as the process.
class Pool {
 public:
  /// False if another thread has the pool.
  bool try_run(Job& job, u64 workers, const Affinity& affinity) {
    // A claim from before a fork belongs to a thread that this process does not have.
    const u64 claim = fork_generation() + 1;
    if (claimed_.exchange(claim, std::memory_order_acquire) == claim) return false;
    if (built_in_ != claim) threads_ = nullptr;
    built_in_ = claim;
    if (threads_ == nullptr || affinity_ != affinity) rebuild(workers, affinity);
    // pthreadpool orders the job's start and end itself, but out of a race detector's sight. These
    // few atomic operations state the same two edges and no others.
    job_.store(&job, std::memory_order_release);
    pthreadpool_parallelize_1d(threads_, work, this, workers, PTHREADPOOL_FLAG_YIELD_WORKERS);
    finished_.load(std::memory_order_acquire);
    claimed_.store(0, std::memory_order_release);
    return true;
  }

 private:
  static void work(void* context, std::size_t /*worker*/) {
    Pool& pool = *static_cast<Pool*>(context);
    Job& job = *pool.job_.load(std::memory_order_acquire);
    while (job.run_one()) continue;
    pool.finished_.fetch_add(1, std::memory_order_release);
  }

  /// New threads inherit the caller's cores and signal mask, so it takes on theirs meanwhile. They
  /// leave signals to the host's own threads.
  void rebuild(u64 workers, const Affinity& affinity) {
    pthreadpool_destroy(threads_);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const Affinity own = Affinity::current();
    if (own != affinity) affinity.apply();
    threads_ = create_threads(std::min(std::bit_ceil(workers), affinity.cores()));
    if (own != affinity) own.apply();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    affinity_ = affinity;
  }

  std::atomic<u64> claimed_ = 0;
  std::atomic<Job*> job_ = nullptr;
  std::atomic<u64> finished_ = 0;
  u64 built_in_ = 0;
  pthreadpool_t threads_ = nullptr;
  Affinity affinity_;
};

/// A job wakes every thread of its pool, so there is a pool for each power of two.
constinit std::array<Pool, 14> pools{};

}  // namespace

void parallel_ranges(u64 count, u64 grain, int threads, FunctionRef<void(u64, u64)> run) {
  const Affinity affinity = without_openmp_binding(Affinity::current());
  const u64 limit = threads > 0 ? threads : default_thread_limit();
  const u64 workers = std::min({count / grain, affinity.cores(), limit});
  if (workers <= 1) return run(0, count);

  constexpr u64 ranges_per_worker = 64;
  Job job{count, std::max(ceil_div(grain, 8), count / (workers * ranges_per_worker)), run};
  Pool& pool = pools[std::bit_width(workers - 1)];
  // While the pool serves another caller, this one works alone rather than wait.
  while (!pool.try_run(job, workers, affinity) && job.run_one()) continue;
}

}  // namespace randjit::detail
