#include "host_device.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {

HostDevice::HostDevice(std::string name, std::string description) {
  constexpr u64 most_cubes = u64{1} << 62;
  properties_.name = std::move(name);
  properties_.description = std::move(description);

  properties_.max_cube_count = {most_cubes, most_cubes, most_cubes};
}

Handle allocate_on_host(std::size_t bytes) {
  // Faulting in small pages would take several times as long as filling them.
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const bool huge = bytes >= huge_page;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? huge_page : 64, std::max<std::size_t>(bytes, 1)) != 0) {
    fail(ErrorKind::out_of_memory, "cannot allocate {} bytes on the host", bytes);
  }
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
  return {std::shared_ptr<void>(memory, [](void* block) { std::free(block); }), bytes,
          Place::host()};
}

void HostDevice::write(void* to, std::span<const std::byte> from, const Queue& /*queue*/) {
  std::memmove(to, from.data(), from.size());
}

void HostDevice::read(const void* from, std::span<std::byte> to, const Queue& /*queue*/) {
  std::memmove(to.data(), from, to.size());
}

}  // namespace randjit::detail
