#pragma once

#include <atomic>
#include <bit>
#include <chrono>
#include <exception>
#include <thread>

#include "randjit/codegen/detail/llvm.hpp"
#include "randjit/core/detail/interrupt.hpp"

namespace randjit::detail {

/// Lets a signal stop a launch in the middle of a unit. The thread that launched polls, and the
/// others see what it found.
class Watch {
 public:
  void attach(CpuCall& call) {
    call.poll = [](u64 self) -> u64 { return std::bit_cast<Watch*>(self)->poll() ? 1 : 0; };
    call.poll_context = std::bit_cast<u64>(this);
  }

  /// Throws what stopped the launch, if anything did.
  void rethrow() const {
    if (thrown_) std::rethrow_exception(thrown_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds between_polls{50};

  bool poll() noexcept {
    if (stopped_.load(std::memory_order_relaxed)) return true;
    if (std::this_thread::get_id() != launcher_ || Clock::now() < next_) return false;
    try {
      InterruptPoint::poll();
    } catch (...) {
      thrown_ = std::current_exception();
      stopped_.store(true, std::memory_order_relaxed);
    }
    next_ = Clock::now() + between_polls;
    return thrown_ != nullptr;
  }

  std::thread::id launcher_ = std::this_thread::get_id();
  Clock::time_point next_ = Clock::now() + between_polls;
  std::atomic<bool> stopped_ = false;
  std::exception_ptr thrown_;
};

}  // namespace randjit::detail
