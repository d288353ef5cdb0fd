#pragma once

#include "randjit/core/detail/checks.hpp"
#include "randjit/distributions/detail/job.hpp"

// A window whose start is known only when the kernel runs.

namespace randjit::detail {

inline constexpr std::size_t most_shifts = 2;

/// Rejects shifts that do not suit the job's window or output.
void require_suitable_shifts(const Job& job);

/// Each has a number for each axis.
struct ShiftSlots {
  struct Counts {
    Slot buffer;
    Slot stride;
    Slots units;
  };

  Slots start;
  Slots last_start;
  std::array<Counts, most_shifts> counts;
  /// Strides in a row: of positions, of the numbers in errors, and of each follower.
  Slots strides;
};

ShiftSlots bind_shifts(Inputs& inputs, const Job& job);

/// How far the shifts move things, as u64 values inside the kernel. Nothing moves if the window
/// would leave the global shape, so all addresses stay in bounds.
struct ShiftedStart {
  ShiftedStart(const Job& job, const ShiftSlots& slots, const Line& values);

  /// What every element requires.
  std::vector<Check> checks;
  Value position;
  /// The number that errors call an element.
  Value number;
  Line followers;
};

}  // namespace randjit::detail
