#include "caches.hpp"

#include <fstream>

namespace randjit::detail {

u64 bypass_threshold() {
  constexpr u64 never = ~u64{0};
#if defined(__x86_64__)
  static const u64 threshold = [] {
    // An Intel core keeps more lines in flight with prefetched, ordinary stores.
    if (__builtin_cpu_is("intel")) return never;
    // `sysconf` gives the sum over a socket, of which one core can use only its own part.
    u64 kibibytes = 0;
    std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kibibytes;
    return kibibytes != 0 ? kibibytes << 10 : never;
  }();
  return threshold;
#else
  return never;
#endif
}

}  // namespace randjit::detail
