#pragma once

#include "schedule.hpp"

namespace randjit::detail {

/// The kernel's parameters are, in order: the output; the first row; each operand; the index, if
/// any; the first position; the number of rows; the shape; each track's strides; the first number,
/// if any; those of any shifts; the grid's `row_bits`, if rows share cubes; and a mailbox, if any,
/// with its length of 0 or 1.
Program trace_fill_kernel(const FillJob& job, const Geometry& geometry, const Schedule& schedule);

inline constexpr std::size_t out_slot = 0;
inline constexpr std::size_t first_row_slot = 1;
inline constexpr std::size_t first_operand_slot = 2;

}  // namespace randjit::detail
