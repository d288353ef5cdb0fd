#pragma once

namespace randjit::detail {

/// Throws an `unavailable` Error if this process may not make the memory it wrote executable.
void require_executable_memory();

}  // namespace randjit::detail
