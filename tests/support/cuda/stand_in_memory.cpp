#include "support/cuda/stand_in_memory.hpp"

#include <sys/mman.h>

#include <bit>
#include <cstring>

namespace randjit::test::stand_in {
namespace {

/// Set in device addresses. No host address has it.
constexpr u64 device_bit = u64{1} << 55;

std::byte* on_host(u64 address) { return std::bit_cast<std::byte*>(address - device_bit); }

}  // namespace

u64 DeviceMemory::allocate(std::size_t size, u64 capacity) {
  require(size != 0, Status::invalid_value);
  require(size <= capacity && used_ + size <= capacity, Status::out_of_memory);
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(pages != MAP_FAILED, Status::out_of_memory);
  madvise(pages, size, MADV_NOHUGEPAGE);
  // A GPU does not clear new memory.
  if (size <= std::size_t{1} << 20) std::memset(pages, 0xA5, size);
  const u64 address = std::bit_cast<u64>(pages) + device_bit;
  blocks_[address] = size;
  used_ += size;
  ++counts_.allocations;
  return address;
}

void DeviceMemory::free(u64 address) {
  const auto block = blocks_.extract(address);
  require(!block.empty(), Status::invalid_value);
  munmap(on_host(address), block.mapped());
  used_ -= block.mapped();
}

void* DeviceMemory::map_host(std::size_t size) {
  void* memory = mapped_.emplace_back(ceil_div(size, sizeof(u64)), ~u64{0}).data();
  blocks_[std::bit_cast<u64>(memory) + device_bit] = size;
  return memory;
}

u64 DeviceMemory::address_of_mapped(void* memory) const {
  require(std::ranges::any_of(mapped_, [&](const auto& block) { return block.data() == memory; }),
          Status::invalid_value);
  return std::bit_cast<u64>(memory) + device_bit;
}

std::byte* DeviceMemory::find(u64 address, std::size_t size) const {
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return nullptr;
  const auto [start, length] = *std::prev(after);
  return size <= length && address - start <= length - size ? on_host(address) : nullptr;
}

std::byte* DeviceMemory::at(u64 address, std::size_t size) {
  require(address % size == 0, Status::misaligned_address);
  std::byte* bytes = find(address, size);
  require(bytes != nullptr, Status::illegal_address);
  ++counts_.accesses;
  if (size == 16) ++counts_.accesses_of_16_bytes;
  return bytes;
}

void DeviceMemory::add_to(Counts& counts) const {
  counts.live_allocations += std::ssize(blocks_) - std::ssize(mapped_);
  counts.allocations += counts_.allocations;
  counts.accesses += counts_.accesses;
  counts.accesses_of_16_bytes += counts_.accesses_of_16_bytes;
}

}  // namespace randjit::test::stand_in
