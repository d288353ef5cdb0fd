// Runs a recipe inside another: works out the positions and inputs of a leaf's elements, which a
// fill's rows would otherwise give.

#include "leaves.hpp"

#include "randjit/core/detail/checks.hpp"
#include "randjit/distributions/detail/prepared_job.hpp"

namespace randjit::detail {
namespace {

constexpr std::size_t position_track = 0;
constexpr std::size_t number_track = 1;
constexpr std::size_t first_walk_track = 2;

u64 offset_of(const Dims& place, const Dims& strides) {
  u64 offset = 0;
  for (std::size_t axis = 0; axis < place.size(); ++axis) offset += place[axis] * strides[axis];
  return offset;
}

struct Motion {
  u64 first;
  Dims strides;
};

std::vector<Motion> motions_of(const Job& job) {
  const Window* window = job.where.window;
  const Dims positions = position_strides(job);
  const Dims numbers = dense_strides(counted_shape(job));
  const bool is_placed = window != nullptr && !job.where.by_counters;
  std::vector<Motion> motions{{is_placed ? offset_of(window->start, positions) : 0, positions},
                              {window != nullptr ? offset_of(window->start, numbers) : 0, numbers}};
  for (const Walk& walk : job.recipe.walks) {
    Dims strides =
        walk.tensor ? readable_beside(*walk.tensor, job.out, walk.name).strides() : walk.strides;
    while (strides.size() < job.out.rank()) strides.push_back(0);
    motions.push_back({0, strides});
  }
  if (const TensorRef* index = job.where.index) {
    motions.push_back({0, readable_beside(*index, job.out, "index").strides()});
  }
  return motions;
}

}  // namespace

Leaves::Leaves(const Job& job, const Stretch& stretch, Scratch& scratch)
    : job_(job), stretch_(stretch), recipe_("", &scratch) {
  Inputs& inputs = recipe_.inputs = Inputs(job.recipe.inputs, &scratch);
  const auto part = [&](const Dims& dims, bool is_folded) {
    Dims chosen;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if ((!stretch.axis || axis == *stretch.axis) == is_folded) chosen.push_back(dims[axis]);
    }
    return chosen;
  };
  const std::vector<Motion> motions = motions_of(job);
  const Dims kept = part(job.out.shape(), false);
  extents_ = part(job.out.shape(), true);
  for (const Motion& motion : motions) strides_.push_back(part(motion.strides, true));
  merge_axes(extents_, strides_);
  inputs.bake("folded", extents_.size());
  extent_slots_ = inputs.numbers(extents_);

  for (std::size_t n = 0; n < motions.size(); ++n) {
    const Dims across = part(motions[n].strides, false);
    const bool moves = std::ranges::any_of(across, [](i64 stride) { return stride != 0; });
    const Slot first = moves ? recipe_.counter(motions[n].first, across)
                             : inputs.number(DType::u64, motions[n].first);
    tracks_.push_back(
        {first, inputs.numbers(strides_[n]), inputs.bake("along", classify(strides_[n].back()))});
  }
  if (const TensorRef* ids = job.where.index) index_ = inputs.table(ids->dtype(), ids->data());

  const u64 count = stretch.end - stretch.begin;
  shape_ = kept;
  shape_.push_back(static_cast<i64>(ceil_div(count, leaf_size)));
  Dims along_leaves = Dims::filled(kept.size(), 0);
  along_leaves.push_back(leaf_size);
  begin_ = recipe_.counter(stretch.begin - stretch.offset, along_leaves);
  end_ = inputs.number(DType::u64, stretch.end - stretch.offset);
  offset_ = inputs.number(DType::u64, stretch.offset);
  steps_ = inputs.number(DType::u32, std::min(count, leaf_size));

  const Motion& position = motions[position_track];
  const u64 first = position.first + (stretch.begin - stretch.offset);
  if (inputs.bake("grouped", can_group(kept, part(position.strides, false), first))) {
    segment_ = inputs.number(DType::u64, first - (first % segment_length));
  }
}

bool Leaves::can_group(const Dims& kept, const Dims& position_strides, u64 first_position) const {
  const Grouping grouping = job_.recipe.grouping;
  if (grouping.size == 0 || grouping.steps != 1 || job_.where.index != nullptr ||
      extents_.size() != 1 || strides_[position_track][0] != 1) {
    return false;
  }
  for (std::size_t n = 0; n < job_.recipe.walks.size(); ++n) {
    if (job_.recipe.walks[n].shared_by_group && strides_[first_walk_track + n][0] != 0)
      return false;
  }
  u64 misalignment = first_position;
  u64 last = first_position + (stretch_.end - stretch_.begin - 1);
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    if (kept[axis] > 1) misalignment |= position_strides[axis];
    last += (kept[axis] - 1) * position_strides[axis];
  }
  return misalignment % grouping.size == 0 &&
         first_position / segment_length == last / segment_length;
}

class Leaves::Tracer {
 public:
  Tracer(const Leaves& leaves, const Site& leaf, FunctionRef<void(const Visit&)> visit)
      : leaves_(leaves),
        recipe_(leaves.job_.recipe),
        leaf_(leaf),
        visit_(visit),
        begin_(leaf[leaves.begin_]),
        count_(cast<u32>(min(leaf[leaves.end_] - begin_, leaf_size))) {}

  void one_by_one() const {
    repeat(leaf_[leaves_.steps_], [&](Value step) { visit(checked(step), step, step == 0); });
  }

  void in_groups() const {
    const int size = recipe_.grouping.size;
    const Value segment = leaf_[*leaves_.segment_];
    const Value first = cast<u32>(offset(position_track, begin_) - segment) / size;
    repeat((leaf_[leaves_.steps_] + (size - 1)) / size, [&](Value turn) {
      const Group group{segment, first + turn, size};
      std::vector<Line> values;
      std::vector<Site> sites;
      values.reserve(size);
      for (int n = 0; n < size; ++n) {
        values.push_back(values_at(place_of((turn * size) + n)));
        sites.push_back({{segment, group.place(n)}, values.back()});
      }
      const Line results = finished(group, sites, turn * size);
      const std::size_t each = results.size() / size;
      for (int n = 0; n < size; ++n) {
        visit(std::span(results).subspan(n * each, each), (turn * size) + n,
              n == 0 ? turn == 0 : Value(false));
      }
    });
  }

 private:
  void visit(std::span<const Value> results, Value step, Value is_first) const {
    visit_({results, leaf_[leaves_.offset_] + begin_ + cast<u64>(step), step < count_, is_first});
  }

  /// One that does not exist reads the inputs of the last that does.
  Value place_of(Value step) const { return begin_ + cast<u64>(min(step, count_ - 1)); }

  Value offset(std::size_t track, Value place) const {
    const auto& [first, slots, last] = leaves_.tracks_[track];
    Line strides = slots.in(leaf_.values);
    if (last != StrideClass::other)
      strides.back() = constant(DType::u64, leaves_.strides_[track].back());
    const Line extents = leaves_.extent_slots_.in(leaf_.values);
    Value sum = leaf_[first];
    for (std::size_t axis = extents.size(); axis-- > 0;) {
      const Value outer = axis == 0 ? constant(DType::u64, 0) : place / extents[axis];
      if (!strides[axis].same_as(constant(DType::u64, 0))) {
        sum = sum + ((axis == 0 ? place : place - (outer * extents[axis])) * strides[axis]);
      }
      place = outer;
    }
    return sum;
  }

  Value load(Slot tensor, std::size_t track, Value place) const {
    const Run run{.buffer = tensor.number, .length = constant(DType::u64, 0), .checked = false};
    return run.load(offset(track, place), 1)[0];
  }

  Line values_at(Value place) const {
    Line values(leaf_.values.begin(), leaf_.values.end());
    std::size_t track = first_walk_track;
    for (const Walk& walk : recipe_.walks) {
      Value& value = values[walk.slot.number];
      value = walk.tensor ? load(walk.slot, track, place) : value + offset(track, place);
      ++track;
    }
    return values;
  }

  Line checked(Value step) const {
    const Value place = place_of(step);
    const Line values = values_at(place);
    const Value position = leaves_.job_.where.index != nullptr
                               ? cast<u64>(load(leaves_.index_, leaves_.tracks_.size() - 1, place))
                               : offset(position_track, place);
    const Checks checks;
    const Line results = recipe_.results({{position}, values});
    checks.report(true, [&] { return offset(number_track, place); }, [] {});
    return results;
  }

  /// The group's results, with those that it left unfinished made one by one.
  Line finished(const Group& group, std::span<const Site> sites, Value first_step) const {
    GroupValues made;
    {
      const Checks checks;
      made = recipe_.group(group, sites);
      made.unfinished = select(checks.hold(), made.unfinished.as(DType::u32),
                               max_bits(DType::u32) >> (32 - group.size));
    }
    if (made.unfinished.same_as(constant(DType::u32, 0))) return made.values;
    std::vector<Var> results(made.values.begin(), made.values.end());
    const auto finish = [&] {
      Var left(made.unfinished);
      loop_while([&] { return left != 0; },
                 [&] {
                   const Value n = 31 - leading_zeros(left.get());
                   const Line own = checked(first_step + n);
                   for (u32 at = 0; at < results.size(); ++at) {
                     results[at] = select(n == at / own.size(), own[at % own.size()], results[at]);
                   }
                   left = left ^ (1 << n);
                 });
    };
    made.rare ? rarely(made.unfinished != 0, finish) : finish();
    return {results.begin(), results.end()};
  }

  const Leaves& leaves_;
  const Recipe& recipe_;
  const Site& leaf_;
  FunctionRef<void(const Visit&)> visit_;
  Value begin_;
  /// The u32 number of its elements that exist.
  Value count_;
};

void Leaves::for_each(const Site& leaf, FunctionRef<void(const Visit&)> visit) const {
  const Tracer tracer(*this, leaf, visit);
  segment_ ? tracer.in_groups() : tracer.one_by_one();
}

void Leaves::run(const Client& client, const TensorRef& out, std::function<Line(const Site&)> make,
                 const Reuse& reuse) {
  recipe_.several = std::move(make);
  detail::run(client, {std::move(recipe_), out, {.counted = &counted_shape(job_)}, job_.tables},
              reuse);
}

}  // namespace randjit::detail
