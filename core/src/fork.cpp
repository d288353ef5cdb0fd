#include "randjit/core/detail/fork.hpp"

#include <pthread.h>

namespace randjit::detail {
namespace {

// Writers first, or busy threads would keep a fork waiting for ever.
constexpr pthread_rwlock_t unlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = unlocked;
u64 generation = 0;
thread_local int nesting = 0;

// Users' code runs inside a barrier while it is traced, and may itself fork.
void before_fork() {
  if (nesting > 0) pthread_rwlock_unlock(&gate);
  pthread_rwlock_wrlock(&gate);
}

void in_parent() {
  pthread_rwlock_unlock(&gate);
  if (nesting > 0) pthread_rwlock_rdlock(&gate);
}

void in_child() {
  // Unlocking tells a race detector; only resetting forgets the waiters that are gone.
  pthread_rwlock_unlock(&gate);
  gate = unlocked;
  ++generation;
  if (nesting > 0) pthread_rwlock_rdlock(&gate);
}

[[maybe_unused]] const int registered = pthread_atfork(before_fork, in_parent, in_child);

}  // namespace

void ForkBarrier::enter() {
  if (nesting++ == 0) pthread_rwlock_rdlock(&gate);
}

void ForkBarrier::leave() {
  if (--nesting == 0) pthread_rwlock_unlock(&gate);
}

u64 fork_generation() { return generation; }

}  // namespace randjit::detail
