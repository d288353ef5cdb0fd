#pragma once

#include "geometry.hpp"
#include "randjit/distributions/detail/fold.hpp"
#include "randjit/distributions/detail/prepared_job.hpp"

namespace randjit::detail {

/// One element of a leaf.
struct Visit {
  std::span<const Value> results;
  /// Its u64 place among the elements that are folded.
  Value place;
  /// A last leaf may be short.
  Value exists;
  Value is_first;
};

/// A job in which each unit runs through one leaf of another job. Its output has the axes that are
/// kept, and then an axis of leaves.
class Leaves {
 public:
  Leaves(const Job& job, const Stretch& stretch, Scratch& scratch);

  const Dims& shape() const { return shape_; }
  /// For the caller's own inputs and outputs.
  Recipe& recipe() { return recipe_; }

  /// In the kernel: visits the leaf's elements in order, and fails the launch for an invalid one.
  void for_each(const Site& leaf, FunctionRef<void(const Visit&)> visit) const;

  /// Uses the recipe up. `make` gives a leaf's results.
  void run(const Client& client, const TensorRef& out, std::function<Line(const Site&)> make,
           const Reuse& reuse);

 private:
  /// Something that moves with the element: an offset in a tensor, or a number.
  struct Track {
    /// At place 0 of this unit's run of elements.
    Slot first;
    Slots strides;
    StrideClass last;
  };
  class Tracer;

  bool can_group(const Dims& kept, const Dims& position_strides, u64 first_position) const;

  const Job& job_;
  Stretch stretch_;
  Recipe recipe_;
  Dims shape_;
  /// The axes that are folded, merged where they can be, and each track's strides along them.
  Dims extents_;
  std::vector<Dims> strides_;
  /// The position, the number that errors give, each walk, and then any index.
  std::vector<Track> tracks_;
  Slots extent_slots_;
  Slot begin_;
  Slot end_;
  Slot offset_;
  Slot steps_;
  Slot index_;
  /// Where all the positions lie, if they are made in groups.
  std::optional<Slot> segment_;
};

}  // namespace randjit::detail
