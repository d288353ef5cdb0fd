#pragma once

#include <map>
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/checks.hpp"
#include "row_slots.hpp"

// A Geometry as a kernel sees it: its parameters, and the part of the output that one y and z
// cover.

namespace randjit::detail {

/// A `Walk` inside the kernel.
struct Reader {
  /// A tensor that is the same along a row is read once, and becomes `fixed`.
  enum class Kind : u8 { fixed, tensor, counter, output };

  u32 slot;
  Kind kind;
  bool shared_by_group = false;
  /// Its value, or a counter's first.
  Value fixed{};
  /// A tensor's elements, or a counter's offsets. Until it has a row, its origin is its shift.
  Run run{};

  Line line(Value index, int width) const;
};

/// The part of a row that lies in one segment. Indices into it are u32.
struct Row {
  Run out;
  /// The value of every input that is not a reader's.
  const Line& fixed;
  std::vector<Reader> readers;
  Value first_position;
  Value pitch;
  /// Its origin and stride give what errors call each element.
  Run numbers{};

  Value position(Value index) const { return first_position + (cast<u64>(index) * pitch); }
  Value number(Value index) const { return numbers.origin + (cast<u64>(index) * numbers.stride); }
  /// Stores the results of the elements from `index` on, each element's in turn.
  void store(Value index, std::span<const Value> results) const;

  /// The same row, for stores at u64 indices that are known to lie in it.
  Row unchecked() const;

  /// The inputs' values at an element, by slot.
  Line values(Value index) const { return values(index, 1)[0]; }
  /// Those at each of `width` elements.
  std::vector<Line> values(Value index, int width) const;
};

class Rows {
 public:
  /// Declares all the kernel's parameters.
  Rows(Builder& builder, const Blueprint& blueprint);

  const Value& input(Slot slot) const { return values_[slot.number]; }

  /// The u32 in which a checking pass tells the writing pass to do nothing, if there is one.
  const std::optional<Run>& mailbox() const { return mailbox_; }

  /// Requires that a shifted window lies within the global shape.
  void require_inside() const;

  /// `in_band` is a u32 that picks a row of the band, if there is one. Those that lie outside the
  /// output are empty.
  Row at(std::optional<Value> in_band = {}) const;
  /// The u32 number of rows in a staggered band that are not empty.
  Value band_rows() const;

  /// The u32 number of this unit among those of its row.
  Value unit() const;
  /// The u32 number of units that a row has.
  Value units() const;

  const Value& segment_start() const { return segment_start_; }
  /// The u32 offset in the segment of the first element of the row, or of the band's first row.
  const Value& start() const { return start_; }
  /// The u32 number of a row's elements in the segment.
  const Value& count() const { return count_; }
  /// The positions from one element of a row to the next.
  const Value& pitch() const { return strides_[Geometry::position_track].back(); }

 private:
  void shift(const Blueprint& blueprint);
  void locate_row();
  void read_list(const Blueprint& blueprint);
  void locate_segment();
  Value offset_of(const Line& place, std::size_t track) const;

  const Geometry& geometry_;
  const Schedule& schedule_;
  Line values_;
  u32 out_buffer_;
  std::vector<Reader> readers_;
  Value row_;
  Value rows_;
  std::optional<Value> row_bits_;
  Value first_position_;
  Value first_number_;
  std::optional<Run> mailbox_;
  std::vector<Check> inside_;
  Line shape_;
  std::vector<Line> strides_;
  /// By track: where the row starts, if a list says so.
  std::map<std::size_t, Value> listed_;

  Line place_;
  Value segment_start_;
  Value count_;
  /// The row's elements in earlier segments.
  Value skipped_;
  Value start_;
};

}  // namespace randjit::detail
