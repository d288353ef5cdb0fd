#include "randjit/core/detail/interrupt.hpp"

namespace randjit::detail {
namespace {

thread_local const InterruptPoint* innermost = nullptr;

}  // namespace

InterruptPoint::InterruptPoint(FunctionRef<void()> poll)
    : poll_(poll), outer_(std::exchange(innermost, this)) {}

InterruptPoint::~InterruptPoint() { innermost = outer_; }

bool InterruptPoint::exists() { return innermost != nullptr; }

void InterruptPoint::poll() {
  if (innermost != nullptr) innermost->poll_();
}

}  // namespace randjit::detail
