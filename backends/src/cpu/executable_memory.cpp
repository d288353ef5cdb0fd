#include "executable_memory.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <system_error>

#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {

// Takes the steps that LLVM's loader takes. A lack of memory is no denial, and is left to it.
void require_executable_memory() {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return;
  const int error = mprotect(page, 1, PROT_READ | PROT_EXEC) == 0 ? 0 : errno;
  munmap(page, 1);
  if (error == 0 || error == ENOMEM) return;
  fail(ErrorKind::unavailable,
       "the cpu device needs executable memory, which this process is denied (mprotect: {}); allow "
       "it in the seccomp, SELinux or MemoryDenyWriteExecute policy, or use the reference device",
       std::generic_category().message(error));
}

}  // namespace randjit::detail
