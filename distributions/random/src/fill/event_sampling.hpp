#pragma once

#include "randjit/distributions/detail/job.hpp"
#include "randjit/distributions/detail/sampling.hpp"
#include "randjit/distributions/event.hpp"

// A family with an `EventSpec` on the native stream. Draw number d, counted in row-major order over
// the axes before a draw's own, reads the words of position d.

namespace randjit::detail {

struct EventSampling {
  /// A parameter is its value, or else a buffer with an origin and a stride along the draw.
  struct ParamSlots {
    Slot value;
    bool buffered = false;
    Slot origin{};
    Slot stride{};
  };

  Sampling base;
  Slot length{};
  Slot table{};
  /// Where this draw's table starts.
  Slot table_row{};
  /// Of a draw that spans the last axis: its number, and its first component that is wanted.
  Slot draw{};
  Slot begin{};
  /// One for each of the family's.
  std::span<ParamSlots> params{};

  /// An element, or the component that an index names.
  Value element(const Site& at) const;
  GroupValues group(const Group& group, std::span<const Site> sites) const;
  /// A whole draw.
  void row(const Site& at, const RowSink& sink) const;
};

/// Completes a job that has its key. Rejects shapes that do not agree on the length of a draw.
void lower_event(Job& job, const Sampling& sampling, std::span<const ParamValue> params,
                 Scratch& scratch);

/// The shape of some output that the distribution's vectors suit.
Dims shape_to_trace(const Distribution& distribution);

/// Whether the sampler reads the parameter through `Event::param`.
inline bool is_number(const Param& param) { return param.rank() == 0 && !param.optional; }

}  // namespace randjit::detail
