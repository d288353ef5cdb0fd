#include "memory.hpp"

#include <bit>

#include "randjit/core/error.hpp"

// A forked child never takes the lock, since making the context current fails there.

namespace randjit::detail {
namespace {

/// After a fork, a fault or the driver's exit the memory is gone, and a deleter cannot throw.
void ignoring_errors(FunctionRef<void()> work) noexcept {
  try {
    work();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace

GpuMemory::~GpuMemory() {
  if (released_.empty()) return;
  ignoring_errors([&] {
    const CurrentContext current(context_);
    free_released();
  });
}

void* GpuMemory::allocate(std::size_t bytes) {
  const CurrentContext current(context_);
  free_released();
  const RelaxedCapture relaxed(context_.driver());
  void* address = nullptr;
  context_.driver().mem_alloc(&address, bytes);
  const std::lock_guard lock(mutex_);
  live_.insert_or_assign(std::bit_cast<u64>(address), Block{address, bytes});
  return address;
}

void GpuMemory::release(void* address) noexcept {
  ignoring_errors([&] {
    const CurrentContext current(context_);
    {
      const std::lock_guard lock(mutex_);
      released_.push_back(std::move(live_.extract(std::bit_cast<u64>(address)).mapped()));
    }
    free_released();
  });
}

void GpuMemory::free_released() {
  const CudaDriver& driver = context_.driver();
  std::list<Block> unheld;
  {
    const std::lock_guard lock(mutex_);
    if (released_.empty()) return;
    // While a stream that waits for the legacy one is capturing, nothing may wait for that.
    int capturing = 0;
    if (driver.stream_is_capturing.unchecked(nullptr, &capturing) == cu::Result::capture_implicit) {
      return;
    }
    for (auto next = released_.begin(); next != released_.end();) {
      const auto block = next++;
      if (block->token.use_count() == 1) unheld.splice(unheld.end(), released_, block);
    }
  }
  if (unheld.empty()) return;
  const RelaxedCapture relaxed(driver);
  driver.stream_synchronize(nullptr);
  for (const Block& block : unheld) {
    for (const auto& [stream, event] : block.events) {
      driver.event_synchronize(event);
      driver.event_destroy(event);
    }
    driver.mem_free(block.address);
  }
}

void GpuMemory::note_launch(std::span<const u64> arguments, std::span<const std::size_t> buffers,
                            void* stream) {
  // The legacy stream always exists, and is never captured.
  if (std::bit_cast<u64>(stream) <= 1) return;
  const std::lock_guard lock(mutex_);
  const Block* previous = nullptr;
  for (const std::size_t number : buffers) {
    Block* block = block_at(arguments[number]);
    if (block == nullptr || block == previous) continue;
    note_use(*block, stream);
    previous = block;
  }
}

GpuMemory::Block* GpuMemory::block_at(u64 address) {
  const auto after = live_.upper_bound(address);
  if (after == live_.begin()) return nullptr;
  auto& [start, block] = *std::prev(after);
  return address - start < block.size ? &block : nullptr;
}

void GpuMemory::note_use(Block& block, void* stream) const {
  const CudaDriver& driver = context_.driver();
  int capturing = 0;
  u64 id = 0;
  void* graph = nullptr;
  driver.stream_get_capture_info(stream, &capturing, &id, &graph, nullptr, nullptr);
  if (capturing == 0) {
    driver.stream_get_id(stream, &id);
    if (!block.events.contains(id)) {
      void* event = nullptr;
      driver.event_create(&event, cu::event_disable_timing);
      block.events[id] = event;
    }
    driver.event_record(block.events[id], stream);
  } else if (block.last_capture != id) {
    // The driver drops it once the graph, its copies and their launches have all ended.
    const auto drop = [](void* token) { delete static_cast<std::shared_ptr<void>*>(token); };
    void* object = nullptr;
    driver.user_object_create(&object, new std::shared_ptr<void>(block.token), drop, 1,
                              cu::user_object_no_destructor_sync);
    driver.graph_retain_user_object(graph, object, 1, cu::graph_user_object_move);
    block.last_capture = id;
  }
}

}  // namespace randjit::detail
