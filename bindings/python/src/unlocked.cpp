#include "unlocked.hpp"

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <chrono>

#include "randjit/core/detail/interrupt.hpp"

namespace randjit::python {
namespace {

using Clock = std::chrono::steady_clock;

class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ~ReleasedGil() { take(); }
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

  void handle_signals() {
    // Taking the GIL from a busy thread costs 5 ms, so it is done seldom.
    constexpr std::chrono::milliseconds interval(100);
    if (Clock::now() < next_check_) return;
    take();
    try {
      if (PyErr_CheckSignals() != 0) nanobind::raise_python_error();
    } catch (...) {
      thread_ = PyEval_SaveThread();
      throw;
    }
    thread_ = PyEval_SaveThread();
    next_check_ = Clock::now() + interval;
  }

 private:
  void take() noexcept {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      // An exiting Python ends its daemon threads by unwinding them, which would abort the process
      // on reaching nanobind's frames.
      while (true) pause();
    }
  }

  PyThreadState* thread_;
  Clock::time_point next_check_;
};

}  // namespace

void run_unlocked(FunctionRef<void()> work) {
  ReleasedGil gil;
  const auto poll = [&] { gil.handle_signals(); };
  const detail::InterruptPoint interrupt(poll);
  work();
}

}  // namespace randjit::python
