#pragma once

#include <optional>
#include "randjit/core/detail/ir.hpp"

// Which values are the same throughout a cube or a plane. A barrier or a plane operation that only
// some units reach would hang a GPU, so such a program is refused for every device.

namespace randjit::detail {

/// The axis, if the instruction is `absolute_pos / cube_dim` on one.
std::optional<int> as_cube_pos(const Program& program, const Instruction& instruction);
/// Likewise for `absolute_pos % cube_dim`.
std::optional<int> as_unit_pos(const Program& program, const Instruction& instruction);

/// Rejects a barrier under a condition that may differ within a cube, and a plane operation under
/// one that may differ within a plane.
void require_together(const Program& program);

}  // namespace randjit::detail
