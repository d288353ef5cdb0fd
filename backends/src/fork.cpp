#include "randjit/backends/detail/fork.hpp"

#include <pthread.h>

namespace randjit::detail {
namespace {

// Writers first, or busy threads would keep a fork waiting for ever.
constexpr pthread_rwlock_t unlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = unlocked;
u64 generation = 0;
thread_local int nesting = 0;

[[maybe_unused]] const int registered =
    pthread_atfork([] { pthread_rwlock_wrlock(&gate); }, [] { pthread_rwlock_unlock(&gate); },
                   [] {
                     gate = unlocked;
                     ++generation;
                   });

}  // namespace

ForkBarrier::ForkBarrier() {
  if (nesting++ == 0) pthread_rwlock_rdlock(&gate);
}

ForkBarrier::~ForkBarrier() {
  if (--nesting == 0) pthread_rwlock_unlock(&gate);
}

u64 fork_generation() { return generation; }

}  // namespace randjit::detail
