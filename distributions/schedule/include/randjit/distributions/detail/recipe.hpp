#pragma once

#include <functional>
#include <optional>
#include <string>

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/inputs.hpp"

// What a kernel computes at each position. The schedule knows nothing of randomness: it adds
// windows, strides, tails and threads to any recipe.

namespace randjit::detail {

/// Positions are cut into aligned segments of this length, within which they are 32-bit numbers.
inline constexpr u64 segment_length = u64{1} << 31;

/// The `size` positions from `segment_start + number * size * spacing + lane` on, `spacing` apart.
struct Group {
  /// u64, invariant, and a multiple of `segment_length`.
  Value segment_start;
  /// u32.
  Value number;
  int size;
  u32 spacing = 1;
  /// A u32 below `spacing`.
  Value lane = constant(DType::u32, 0);

  /// Where the element that a u32 below `size` names lies in the segment.
  Value place(Value offset) const { return (((number * size) + offset) * spacing) | lane; }
  Value position(Value offset) const { return segment_start + cast<u64>(place(offset)); }
};

/// The number `base + offset`. In a group the u64 `base` is the same for all units and the u32
/// `offset` is their own, which keeps the units' arithmetic in 32 bits.
struct Index {
  Value base;
  Value offset = constant(DType::u32, 0);

  Value whole() const { return base + cast<u64>(offset); }
};

/// An element in a kernel: its position, and the values of the recipe's inputs there.
struct Site {
  /// Below 2^60 unless it comes from an index. Adding the offset never carries into the upper half.
  Index index;
  std::span<const Value> values;

  Value operator[](Slot slot) const { return cast(slot.type, values[slot.number]); }
  Value position() const { return index.whole(); }
  Value low() const { return low_half(index.base) + index.offset; }
  Value high() const { return high_half(index.base); }
  /// The same values at another position.
  Site moved_to(Value other) const { return {{other}, values}; }
};

/// What one more round of work on an element gives.
struct Progress {
  Value value;
  /// The value is wrong, and the element needs the next round.
  Value again = false;
  /// Of a recipe with several results, those after the first.
  Line more{};
};

struct GroupValues {
  /// Each element's results in turn.
  Line values;
  /// A u32 with bit j set where value j is wrong and must come from `Recipe::element`.
  Value unfinished = 0;
  /// Whether that is so for fewer than about one group in a hundred.
  bool rare = true;
  /// If given, unfinished elements come from this instead: `resume(site, round)`.
  std::function<Progress(const Site&, Value)> resume{};
  /// Bit j is set where round 0 is known not to finish element j.
  Value ahead = 0;
  /// False if the only elements that are left unfinished are those that may be invalid.
  bool defers = true;
};

/// How a recipe would like its groups dealt out to units. It must not change any value.
struct Grouping {
  /// A power of two up to 32, or 0 when the recipe has only `element`.
  int size = 0;
  /// Each unit takes `steps` groups in turn, `pitch` apart, so that a stepped generator can keep
  /// its state in Vars declared at depth 0.
  u32 pitch = 1;
  u32 steps = 1;
  /// If not 0, `group` can also make any power of two from this size up, by wasting words.
  int least_size = 0;
  /// A group's positions lie `pitch` apart, so that neighbouring units make neighbouring elements.
  bool spaced = false;

  u32 spacing() const { return spaced ? pitch : 1; }
};

/// An input whose value changes from element to element.
struct Walk {
  Slot slot;
  /// Read at each element, once it is broadcast to the output. Without one, the value is a counter:
  /// the slot's number plus the element's coordinates times `strides`.
  std::optional<TensorRef> tensor{};
  Dims strides{};
  /// What errors call the tensor.
  std::string_view name{};
  /// `Recipe::group` is used only if the value is the same throughout a group, as keys must be.
  bool shared_by_group = false;
  /// The tensor is not read. It takes the next of several results.
  bool is_output = false;
  /// `Positions::list` says where each row starts.
  bool is_listed = false;
};

/// An input whose number, or whose place in its tensor, moves with a window's shifts.
struct Follower {
  Slot slot;
  /// How far, for a step along each axis of the window.
  Dims strides;
};

/// Where a recipe that makes the output's last axis at once puts it.
struct RowSink {
  /// The u64 length of that axis.
  Value width;
  /// Takes a u64 place, which may be out of range. It is empty when only the checks are wanted.
  std::optional<Run> out;
  /// Whether the kernel's cubes have memory to spare, if the recipe `takes_notes`.
  bool has_room_for_notes = false;
  /// If a whole plane makes the row together, this unit's u32 place in it.
  std::optional<Value> lane{};
};

using ElementFunction = std::function<Value(const Site&)>;

/// Results have the output's dtype. What a function `require`s of an element fails the launch when
/// it is broken.
struct Recipe {
  explicit Recipe(std::string_view name,
                  std::pmr::memory_resource* memory = std::pmr::new_delete_resource())
      : inputs(name, memory), walks(memory), followers(memory) {}

  /// Declares a tensor that is read at each element. `name` must outlive the recipe.
  Slot each(const TensorRef& tensor, std::string_view name, bool shared_by_group = false);
  /// Declares a u64 counter. Axes that `strides` leaves out at its end do not count.
  Slot counter(u64 first, const Dims& strides);

  /// Declares where the next result goes, of those after the first. It has the output's shape.
  void also_writes(const TensorRef& tensor);

  Line results(const Site& at) const { return several ? several(at) : Line{element(at)}; }

  Inputs inputs;
  std::pmr::vector<Walk> walks;
  std::pmr::vector<Follower> followers;

  /// The definition: the value at a site.
  ElementFunction element;
  /// Or else several values, for as many outputs.
  std::function<Line(const Site&)> several;
  /// Or else the whole of the output's last axis, and a site is a place on the others.
  std::function<void(const Site&, const RowSink&)> row;
  /// `row` gains from memory of each unit's own.
  bool takes_notes = false;
  /// `row` is long enough to keep a plane busy.
  bool fills_a_plane = false;

  /// If `grouping` gives a size: the values that `element` gives at a group's sites, which can
  /// share blocks among them. If it breaks a requirement, `element` is used to find out where.
  std::function<GroupValues(const Group&, std::span<const Site>)> group;
  Grouping grouping;
};

}  // namespace randjit::detail
