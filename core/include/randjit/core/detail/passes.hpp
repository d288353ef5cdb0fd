#pragma once

#include "randjit/core/detail/ir.hpp"

// Functions from a program to another with the same meaning.

namespace randjit::detail {

/// Unlinks whatever no effect depends on.
void remove_dead_code(Program& program);

/// What `cut_at_barriers` gives. Its program runs one cube, and has more parameters than the
/// original: the cube's position on each axis as a u64, and then buffers that all take the address
/// of one block of memory.
struct CutProgram {
  Program program;
  /// The first of those buffers.
  u32 first_block_buffer;
  u32 block_bytes;
  /// So many at the start of the block must be zero when a cube starts.
  u32 zeroed_bytes;
};

/// Rewrites a program that `cooperates` for a device that has no cubes, such as a CPU.
///
/// The code from one barrier to the next becomes the region of an `each_unit`, which runs it for
/// the first `operand` units of the cube and finishes its `later`s. There `absolute_pos` on x is
/// the unit's number in the cube. What stands outside those regions is the same for all units, and
/// runs once. Shared arrays lie in the block, each with a spare element at its end, and so do the
/// values that a unit carries across a barrier.
CutProgram cut_at_barriers(const Program& program);

}  // namespace randjit::detail
