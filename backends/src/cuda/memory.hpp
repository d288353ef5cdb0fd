#pragma once

#include <list>
#include <map>
#include <mutex>
#include <optional>

#include "context.hpp"

namespace randjit::detail {

/// The memory that we allocated on one GPU. cuMemFree need not wait for the launches that use a
/// block, and knows nothing of graphs, so this keeps track of both.
///
/// Waiting for the whole context would end any capture on it, and a stream may be gone by the time
/// a block is released. So a launch on the caller's stream leaves an event.
class GpuMemory {
 public:
  explicit GpuMemory(const PrimaryContext& context) : context_(context) {}
  ~GpuMemory();
  GpuMemory(const GpuMemory&) = delete;
  GpuMemory& operator=(const GpuMemory&) = delete;

  void* allocate(std::size_t bytes);
  /// Waits for the launches that use the block. If a graph holds it, it is freed by the first
  /// allocation or release after that graph's end.
  void release(void* address) noexcept;

  /// Call after a launch, with the context current. `buffers` says which arguments are addresses.
  void note_launch(std::span<const u64> arguments, std::span<const std::size_t> buffers,
                   void* stream);

 private:
  struct Block {
    void* address;
    std::size_t size;
    /// An event after its last launch on each stream, by the stream's id.
    std::map<u64, void*> events{};
    /// Each graph that holds the block has a copy.
    std::shared_ptr<void> token = std::make_shared<char>();
    std::optional<u64> last_capture{};
  };

  Block* block_at(u64 address);
  void note_use(Block& block, void* stream) const;
  void free_released();

  const PrimaryContext& context_;
  std::mutex mutex_;
  std::map<u64, Block> live_;
  std::list<Block> released_;
};

}  // namespace randjit::detail
