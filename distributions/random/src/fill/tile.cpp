#include "tile.hpp"

#include <algorithm>

#include "randjit/core/cooperate.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/core/unit.hpp"

namespace randjit::detail {
namespace {

/// With fewer, most of a vector or a plane would be idle while the tile is filled.
constexpr u32 least_groups = 8;

bool is_known_at_the_start(const Value& value) {
  return is_invariant(value) && Builder::current().depth_of(value) == 0;
}

/// Whether the position is `absolute_pos` on x plus values that are known at the start. It adds
/// those to `terms`.
bool follows_the_units(const Value& position, Line& terms) {
  Builder& builder = Builder::current();
  const Instruction* source = builder.definition(position);
  if (source == nullptr) return false;
  if (source->op == Op::absolute_pos) return source->immediate == 0;
  if (source->op != Op::add) return false;
  const Value left = builder.value_of(source->operands[0]);
  const Value right = builder.value_of(source->operands[1]);
  const bool left_moves = !is_invariant(left);
  terms.push_back(left_moves ? right : left);
  return is_known_at_the_start(terms.back()) && follows_the_units(left_moves ? left : right, terms);
}

Run new_array(DType type, u32 length, bool starts_as_zeros) {
  return {.buffer = Builder::current().add_shared({type, length, starts_as_zeros}),
          .length = constant(DType::u32, length),
          .checked = false,
          .shared = true};
}

/// The groups that hold a cube's positions. The first may start before them.
class Tile {
 public:
  /// `first` is the position of the cube's first unit.
  Tile(const Sampling& sampling, std::span<const Value> values, Value first, int size)
      : sampling_(sampling),
        values_(values),
        size_(size),
        units_(Builder::current().program().cube_dim.x),
        first_(first),
        start_(cast<u32>(first % segment_length)),
        lead_(start_ % size),
        elements_(new_array(sampling.dtype, ceil_div(units_ + size - 1, size) * size, false)) {}

  TileValue fill_and_read() {
    const Value unit = cast<u32>(Unit().unit_pos());
    when(unit < (lead_ + units_ + (size_ - 1)) / size_, [&] { make_group(unit); });
    sync_cube();
    Value is_wrong = first_ >= max_elements || start_ + units_ > segment_length;
    if (is_invalid_) is_wrong = is_wrong || is_invalid_->load(0, 1)[0] != 0;
    return {elements_.load(lead_ + unit, 1)[0], is_wrong};
  }

 private:
  void make_group(Value number) {
    const Group group{first_ - cast<u64>(start_), (start_ / size_) + number, size_};
    std::vector<Site> sites;
    sites.reserve(size_);
    for (int n = 0; n < size_; ++n) {
      sites.push_back({{group.segment_start, group.place(n)}, values_});
    }
    const Checks checks;
    const GroupValues made = sampling_.group(group, sites);
    elements_.store(number * size_, made.values);
    note_invalid(!checks.hold() || (!made.defers && made.unfinished != 0));
    if (!made.defers) return;
    later({made.unfinished, number * size_, made.ahead}, made.rare,
          [&](Value place, Value round) { return finish(made, place, round); });
  }

  /// Returns whether the element needs another round.
  Value finish(const GroupValues& made, Value place, Value round) {
    const Site at{{(first_ - cast<u64>(lead_)) + cast<u64>(place)}, values_};
    const Checks checks;
    const Progress progress =
        made.resume ? made.resume(at, round) : Progress{sampling_.element(at)};
    elements_.store(place, std::array{progress.value});
    note_invalid(!progress.again && !checks.hold());
    return progress.again;
  }

  /// Only a unit can tell whether its element is wanted, so then each makes its own.
  void note_invalid(Value condition) {
    rarely(condition, [&] {
      if (!is_invalid_) is_invalid_.emplace(new_array(DType::u32, 1, true));
      is_invalid_->store(0, std::array{constant(DType::u32, 1)});
    });
  }

  const Sampling& sampling_;
  std::span<const Value> values_;
  int size_;
  u32 units_;
  Value first_;
  /// Where that lies in its segment, and in its group.
  Value start_;
  Value lead_;
  Run elements_;
  std::optional<Run> is_invalid_;
};

}  // namespace

std::optional<TileValue> read_from_tile(const Sampling& sampling, const Site& at) {
  Builder& builder = Builder::current();
  const CubeDim dim = builder.program().cube_dim;
  const Grouping grouping = sampling.grouping();
  Line terms;
  if (!builder.lends_shared || dim.x != dim.units() || dim.x < least_groups * grouping.size ||
      grouping.size == 0 || grouping.steps != 1 ||
      !std::ranges::all_of(at.values, is_known_at_the_start) ||
      !follows_the_units(at.position(), terms)) {
    return {};
  }
  std::optional<TileValue> found;
  builder.outside(0, [&] {
    Value first = builder.pure(Op::cube_number, DType::u64, {}) * dim.x;
    for (const Value& term : terms) first = first + term;
    found.emplace(Tile(sampling, at.values, first, grouping.size).fill_and_read());
  });
  return found;
}

}  // namespace randjit::detail
