#pragma once

#include <functional>
#include <optional>
#include <string>

#include "randjit/core/value.hpp"

namespace randjit::detail {

/// Positions are cut into aligned segments of this length, within which they are 32-bit numbers.
inline constexpr u64 segment_length = u64{1} << 31;

/// The `size` consecutive positions from `segment_start + number * size` on.
struct Group {
  /// u64, invariant, and a multiple of `segment_length`.
  Value segment_start;
  /// u32.
  Value number;
  int size;

  /// `offset` is a u32 below `size`.
  Value position(Value offset) const { return segment_start + cast<u64>((number * size) + offset); }
};

/// What one more round of work on an element gives.
struct Progress {
  Value value;
  /// The value is wrong, and the element needs the next round.
  Value again = false;
};

struct GroupValues {
  Line values;
  /// A u32 with bit j set where value j is wrong and must come from `Recipe::element`.
  Value unfinished = 0;
  /// Whether that is so for fewer than about one group in a hundred.
  bool rare = true;
  /// If given, unfinished elements come from this instead: `resume(position, operands, round)`.
  std::function<Progress(Value, std::span<const Value>, Value)> resume{};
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
};

/// A stream: the value at each position, given the operands there (keys and parameters). The fill
/// driver adds windows, strides, tails and threads. Results have the output's dtype. What it
/// `require`s of an element fails the launch when it is broken.
class Recipe {
 public:
  virtual ~Recipe() = default;

  virtual std::string name() const = 0;
  /// A few bytes that differ between recipes whose IR differs, given the same dtypes and operand
  /// kinds. The first is `n` for the native stream.
  virtual std::string_view identity() const = 0;
  /// Whether the identity means the same in every process.
  virtual bool lasts() const { return false; }

  /// `position` is a u64, below 2^60 unless it comes from an index.
  virtual Value element(Value position, std::span<const Value> operands) const = 0;

  /// A recipe that makes several values at a position stores them itself. If this is true, `write`
  /// is called in place of `element`, with the place of the job's element in the output's buffer.
  /// There is no buffer when only the checks are wanted.
  virtual bool writes_output() const { return false; }
  virtual void write(std::span<const Value> /*operands*/, std::optional<u32> /*buffer*/,
                     Value /*offset*/) const {}

  virtual Grouping grouping() const { return {}; }
  /// The values that `element` gives for a whole group, which can share blocks among them. Each
  /// operand has a value for every position. Called only if `grouping` gives a size.
  /// If it breaks a requirement, the driver looks for the element with `element`.
  virtual GroupValues group(const Group& group, std::span<const Line> operands) const;
};

}  // namespace randjit::detail
