#pragma once

#include "schedule.hpp"
#include "shifting.hpp"

// The inputs that the schedule adds to a recipe's, and what it compiles in.

namespace randjit::detail {

struct RowSlots {
  RowSlots(Inputs& inputs, const Job& job, const Geometry& geometry, const Schedule& schedule,
           const Grid& grid);

  Slot out;
  /// Of one launch, where the rows need several.
  Slot first_row;
  Slot rows;
  Slot first_position;
  Slots shape;
  /// Each track's strides in turn.
  Slots strides;

  // These count only where the job, the geometry or the schedule has the like.
  Slot index;
  Slot first_number;
  Slot row_bits;
  /// The distance between its rows comes next.
  Slot list;
  /// A length of 0 or 1 comes next.
  Slot mailbox;
  /// The length and the stride of the axis that a `RowSink` takes.
  Slot sink_width;
  Slot sink_stride;
  ShiftSlots shifts;
};

/// All that a fill's kernel is traced from.
struct Blueprint {
  const Job& job;
  const Geometry& geometry;
  const Schedule& schedule;
  const Inputs& inputs;
  const RowSlots& slots;
};

}  // namespace randjit::detail
