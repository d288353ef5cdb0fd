// Linked into each shared library with --wrap, so that `fork` waits while a function's static
// object is being built. A child would otherwise wait for ever for the thread that was building it.

#include <cxxabi.h>

#include "randjit/core/detail/fork.hpp"

using __cxxabiv1::__guard;
using randjit::detail::ForkBarrier;

extern "C" {

int __real___cxa_guard_acquire(__guard* guard);
void __real___cxa_guard_release(__guard* guard);
void __real___cxa_guard_abort(__guard* guard);

[[gnu::visibility("hidden")]] int __wrap___cxa_guard_acquire(__guard* guard) {
  ForkBarrier::enter();
  const int must_build = __real___cxa_guard_acquire(guard);
  if (must_build == 0) ForkBarrier::leave();
  return must_build;
}

[[gnu::visibility("hidden")]] void __wrap___cxa_guard_release(__guard* guard) {
  __real___cxa_guard_release(guard);
  ForkBarrier::leave();
}

[[gnu::visibility("hidden")]] void __wrap___cxa_guard_abort(__guard* guard) {
  __real___cxa_guard_abort(guard);
  ForkBarrier::leave();
}
}
