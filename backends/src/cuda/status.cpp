#include "status.hpp"

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/fork.hpp"

namespace randjit::detail {

std::array<u64, 2> StatusWord::arguments_for(const PrimaryContext& context,
                                             const std::vector<std::string>& messages) {
  const std::lock_guard lock(mutex_);
  if (status_ == nullptr) {
    const CurrentContext current(context);
    const RelaxedCapture relaxed(context.driver());
    void* memory = nullptr;
    context.driver().mem_host_alloc(&memory, sizeof(CudaStatus), cu::host_alloc_device_map);
    context.driver().mem_host_get_device_pointer(&on_device_, memory, 0);
    status_ = new (memory) CudaStatus;
  }
  const auto [start, is_new] = starts_.try_emplace(messages, messages_.size());
  if (is_new) messages_.insert(messages_.end(), messages.begin(), messages.end());
  return {std::bit_cast<u64>(on_device_), start->second};
}

bool StatusWord::is_set() const {
  CudaStatus* status = status_;
  return status != nullptr && std::atomic_ref(status->state) == CudaStatus::written;
}

void StatusWord::report(std::string_view device) {
  if (!is_set()) return;
  const ForkBarrier barrier;
  const std::lock_guard lock(mutex_);
  if (!is_set()) return;
  CudaStatus& status = *status_;
  const InvalidElement failure(messages_, status.failure);
  std::atomic_ref(status.state) = CudaStatus::clear;
  reject("{} of a fill that was queued on {}", failure.what(), device);
}

}  // namespace randjit::detail
