#include "build_id.hpp"

#include <link.h>

#include <span>

#include "randjit/core/cube.hpp"
#include "randjit/core/detail/fail.hpp"

// The linker's name for the start of the file that this code is linked into.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace randjit::detail {

std::string_view build_id() {
  const auto* base = reinterpret_cast<const char*>(&__ehdr_start);
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(base + __ehdr_start.e_phoff),
                           __ehdr_start.e_phnum);
  for (const ElfW(Phdr) & segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    const auto padded = [&](u64 size) { return ceil_div(size, segment.p_align) * segment.p_align; };
    for (u64 at = 0; at < segment.p_memsz;) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(base + segment.p_vaddr + at);
      at = padded(at + sizeof *note + note->n_namesz);
      if (note->n_type == NT_GNU_BUILD_ID) return {base + segment.p_vaddr + at, note->n_descsz};
      at = padded(at + note->n_descsz);
    }
  }
  fail(ErrorKind::device, "librandjit has no build ID; link it with --build-id");
}

}  // namespace randjit::detail
