#include "randjit/core/detail/spare_memory.hpp"

#include <sys/mman.h>

#include <atomic>

#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {
namespace {

std::atomic<std::size_t> counted_on = 0;

}  // namespace

bool SpareMemory::exists(std::size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages != MAP_FAILED && munmap(pages, bytes) == 0;
}

SpareMemory::SpareMemory(std::size_t bytes, std::string_view purpose) : bytes_(bytes) {
  const std::size_t wanted = counted_on += bytes;
  if (exists(wanted)) return;
  counted_on -= bytes;
  fail(ErrorKind::out_of_memory, "not enough memory to {}: it needs {} MiB to spare", purpose,
       (wanted >> 20) + 1);
}

SpareMemory::~SpareMemory() { counted_on -= bytes_; }

}  // namespace randjit::detail
