#include "context.hpp"

#include <bit>

#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {

PrimaryContext::PrimaryContext(const CudaDriver& driver, int ordinal)
    : driver_(driver), ordinal_(ordinal) {
  driver.require_same_process();
  if (ordinal < 0 || ordinal >= driver.device_count()) {
    fail(ErrorKind::unavailable, "there is no device cuda:{}; the driver finds {} GPUs", ordinal,
         driver.device_count());
  }
  driver.device_get(&device_, ordinal);
}

PrimaryContext::~PrimaryContext() {
  if (handle_ != nullptr && !driver_.lost_to_fork()) driver_.primary_ctx_release.unchecked(device_);
}

void* PrimaryContext::handle() const {
  driver_.require_same_process();
  void* context = handle_;
  if (context == nullptr) {
    driver_.primary_ctx_retain(&context, device_);
    const bool another_thread_retained = handle_.exchange(context) != nullptr;
    if (another_thread_retained) driver_.primary_ctx_release(device_);
  }
  return context;
}

void PrimaryContext::require_own(void* stream) const {
  // 0, 1 and 2 name the default streams of whichever context is current.
  if (std::bit_cast<u64>(stream) <= 2) return;
  void* owner = nullptr;
  driver_.stream_get_ctx(stream, &owner);
  if (owner == handle()) return;
  const CurrentContext current(driver_, owner);
  int device = 0;
  driver_.ctx_get_device(&device);
  if (device != device_) {
    reject("the stream belongs to cuda:{}; work for cuda:{} needs one of that device", device,
           ordinal_);
  }
}

CurrentContext::CurrentContext(const CudaDriver& driver, void* context) : driver_(driver) {
  void* current = nullptr;
  driver.ctx_get_current(&current);
  if (current == context) return;
  driver.ctx_push_current(context);
  pushed_ = true;
}

CurrentContext::~CurrentContext() {
  void* popped = nullptr;
  if (pushed_) driver_.ctx_pop_current.unchecked(&popped);
}

}  // namespace randjit::detail
