#include "contender.hpp"

#include <pthreadpool.h>

#include <exception>
#include <memory>
#include <string>
#include <vector>

namespace randjit::bench {
namespace {

std::string last_error;

bool succeeds(FunctionRef<void()> work) noexcept try {
  work();
  return true;
} catch (const std::exception& error) {
  last_error = error.what();
  return false;
}

}  // namespace

Contender* made_by(FunctionRef<Contender()> make) noexcept {
  Contender* made = nullptr;
  succeeds([&] { made = new Contender(make()); });
  return made;
}

extern "C" const char* compare_error() { return last_error.c_str(); }

extern "C" bool compare_run(const Contender* contender, i64 calls) {
  return succeeds([&] {
    for (i64 call = 0; call < calls; ++call) (*contender)();
  });
}

extern "C" void compare_destroy(const Contender* contender) { delete contender; }

/// Runs each of `parts` on a thread of its own.
extern "C" Contender* compare_together(Contender* const* parts, i64 count) {
  return made_by([&] {
    auto copies = std::make_shared<std::vector<Contender>>();
    for (i64 n = 0; n < count; ++n) copies->push_back(*parts[n]);
    const std::shared_ptr<pthreadpool> pool(pthreadpool_create(count), pthreadpool_destroy);
    return [=] {
      const auto run_part = [](void* all, std::size_t n) { static_cast<Contender*>(all)[n](); };
      // Threads that spun afterwards would take a core from the next contender.
      pthreadpool_parallelize_1d(pool.get(), run_part, copies->data(), copies->size(),
                                 PTHREADPOOL_FLAG_YIELD_WORKERS);
    };
  });
}

}  // namespace randjit::bench
