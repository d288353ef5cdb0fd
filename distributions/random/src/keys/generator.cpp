#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/fork.hpp"
#include "randjit/distributions/key.hpp"

namespace randjit {

struct Generator::Progress {
  std::atomic<u64> calls;
  /// The last process to draw.
  std::atomic<pid_t> user;

  /// They are cut from large mappings, since a process may have only so many of those.
  static std::shared_ptr<Progress> make(u64 calls);
};

namespace {

/// `getpid` without the system call.
pid_t this_process() {
  thread_local std::pair<u64, pid_t> known{~u64{0}, 0};
  if (known.first != detail::fork_generation()) known = {detail::fork_generation(), getpid()};
  return known.second;
}

bool is_alive(pid_t process) { return kill(process, 0) == 0 || errno != ESRCH; }

}  // namespace

std::shared_ptr<Generator::Progress> Generator::Progress::make(u64 calls) {
  constexpr std::size_t per_mapping = 4096;
  constexpr std::size_t bytes = per_mapping * sizeof(Progress);
  static std::mutex mutex;
  static std::shared_ptr<void> mapping;
  static std::size_t used = 0;
  static pid_t owner = 0;
  const detail::ForkBarrier barrier;
  const std::lock_guard lock(mutex);
  // The rest of an inherited mapping is the parent's to hand out.
  if (owner != this_process() || used == per_mapping) {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) detail::fail(ErrorKind::out_of_memory, "cannot allocate a generator");
    mapping.reset(pages, [](void* old) { munmap(old, bytes); });
    used = 0;
    owner = this_process();
  }
  return {mapping, new (static_cast<Progress*>(mapping.get()) + used++) Progress{calls, owner}};
}

Generator::Generator(Key key, u64 calls)
    : key_(key), own_calls_(calls), progress_(Progress::make(calls)) {}

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment)
Generator& Generator::operator=(const Generator& other) { return *this = Generator(other); }

Generator& Generator::operator=(Generator&& other) noexcept {
  key_ = other.key_;
  own_calls_ = other.own_calls_;
  progress_ = other.progress_;
  return *this;
}

u64 Generator::calls() const { return progress_->calls; }

CallKey Generator::next_key() {
  u64 call = own_calls_;
  while (!progress_->calls.compare_exchange_strong(call, call + 1)) {
    // After a process that has ended, the order of the draws is no longer a matter of timing.
    const pid_t other = progress_->user;
    if (other != this_process() && is_alive(other)) {
      detail::reject(
          "this generator was inherited through a fork, and process {} draws from it too; before "
          "the fork, make one for each process with spawn",
          other);
    }
  }
  progress_->user.store(this_process(), std::memory_order_relaxed);
  own_calls_ = call + 1;
  return CallKey({key_.k, key_.s + call});
}

void Generator::give_back(const Key& key) {
  u64 calls = own_calls_;
  if (key == Key{key_.k, key_.s + (calls - 1)} &&
      progress_->calls.compare_exchange_strong(calls, calls - 1)) {
    --own_calls_;
  }
}

void Generator::with_next_key(FunctionRef<void(const Key&)> call) {
  const Key key = next_key();
  try {
    call(key);
  } catch (...) {
    give_back(key);
    throw;
  }
}

std::vector<Generator> Generator::spawn(std::size_t count) {
  constexpr std::size_t most = std::size_t{1} << 24;
  if (count > most) detail::reject("count is {}; one call spawns at most 2^24 generators", count);
  std::vector<Generator> children;
  children.reserve(count);
  with_next_key([&](const Key& key) {
    while (children.size() < count) children.emplace_back(spawned_key(key, children.size()));
  });
  return children;
}

}  // namespace randjit
