// A fill's kernel: deals a row's elements or groups out to units, stores them, and hands those that
// are unfinished or invalid to `later`.

#include "fill_kernel.hpp"

#include "plane_queue.hpp"
#include "randjit/core/cooperate.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/unit.hpp"
#include "randjit/distributions/rounding.hpp"
#include "rows.hpp"

namespace randjit::detail {
namespace {

class FillTracer {
 public:
  /// If it `gathers`, the units of a plane share what they have left unfinished.
  FillTracer(const Blueprint& blueprint, bool gathers)
      : gathers_(gathers),
        job_(blueprint.job),
        geometry_(blueprint.geometry),
        schedule_(blueprint.schedule),
        slots_(blueprint.slots),
        builder_(blueprint.inputs.id().name(), schedule_.dim),
        rows_(builder_, blueprint),
        size_(geometry_.grouping.size) {}

  Program trace() {
    builder_.rolls_loops = schedule_.rolls_loops;
    if (geometry_.grouping.spaced) {
      write_spaced();
    } else if (geometry_.staggered()) {
      write_staggered();
    } else if (geometry_.band != 0) {
      write_across();
    } else if (size_ != 0) {
      write_along();
    } else {
      const Row row = rows_.at();
      const bool stores = geometry_.goal == Goal::write;
      for_each_item(rows_.count(), [&](Value index) { make_element(row, index, stores, true); });
    }
    return builder_.finish();
  }

  /// Whether a GPU would gain if it gathered. The units of a plane must serve one row for that.
  bool should_gather() const { return retries_ && !schedule_.shares_cubes; }

 private:
  /// Deals out the u32 numbers below `count` to the units.
  void for_each_item(Value count, FunctionRef<void(Value)> body) const {
    const Value x = rows_.unit() / schedule_.team;
    const Grouping grouping = geometry_.grouping;
    if (grouping.steps > 1) {
      const Value first =
          ((x / grouping.pitch) * (grouping.pitch * grouping.steps)) + (x % grouping.pitch);
      repeat(constant(DType::u32, grouping.steps), [&](Value step) {
        const Value item = first + (step * grouping.pitch);
        when(item < count, [&] { body(item); });
      });
    } else if (schedule_.grid_stride) {
      const Value width = rows_.units() / schedule_.team;
      const bool keeps_step = gathers_ || schedule_.team > 1;
      Var next(x);
      loop_while([&] { return keeps_step ? plane_any(next < count) : next < count; },
                 [&] {
                   const Value item = next;
                   body(item);
                   next = item + width;
                 });
    } else {
      when(x < count, [&] { body(x); });
    }
  }

  Value stored(Value value) const {
    if (value.type() != job_.out.dtype()) {
      reject("{} gives {}; the output holds {}", job_.recipe.inputs.id().name(),
             name_of(value.type()), name_of(job_.out.dtype()));
    }
    return value;
  }

  /// Where `counts`, fails the launch for an element that breaks a check.
  void report(const Checks& checks, const Row& row, Value index, Value counts) const {
    checks.report(
        counts, [&] { return row.number(index); },
        [&] {
          if (geometry_.goal == Goal::check && rows_.mailbox()) {
            rows_.mailbox()->store(0, std::array{constant(DType::u32, 1)});
          }
          // A GPU's output can be read before the failure is heard of.
          if (!geometry_.in_place)
            row.out.store(index, std::array{invalid_value(job_.out.dtype())});
        });
  }

  /// If it is not stored, only what its checks depend on is computed.
  void make_element(const Row& row, Value index, bool stores, Value exists) const {
    const Line values = row.values(index);
    const Checks checks;
    rows_.require_inside();
    const bool is_indexed = job_.where.index != nullptr;
    const Site site{{is_indexed ? cast<u64>(values[slots_.index.number]) : row.position(index)},
                    values};
    if (job_.recipe.row) {
      const Run out{row.out.buffer, row.out.origin + (cast<u64>(index) * row.out.stride),
                    job_.out.strides().back() == 1 ? constant(DType::u64, 1)
                                                   : rows_.input(slots_.sink_stride),
                    rows_.input(slots_.sink_width)};
      std::optional<Value> lane;
      if (schedule_.team > 1) lane = rows_.unit() % schedule_.team;
      job_.recipe.row(site, {out.length, stores ? std::optional(out) : std::nullopt,
                             schedule_.has_room_for_notes, lane});
    } else {
      const Line results = job_.recipe.results(site);
      stored(results.at(0));
      if (stores) row.store(index, results);
    }
    report(checks, row, index, exists);
  }

  /// `values` are those of each of the group's elements.
  GroupValues make_group(Value number, std::span<const Line> values,
                         Value lane = constant(DType::u32, 0)) const {
    const Group place{rows_.segment_start(), number, size_, geometry_.grouping.spacing(), lane};
    std::vector<Site> sites;
    sites.reserve(size_);
    for (int n = 0; n < size_; ++n) {
      sites.push_back({{place.segment_start, place.place(n)}, values[n]});
    }
    const Checks checks;
    rows_.require_inside();
    GroupValues group = job_.recipe.group(place, sites);
    stored(group.values.at(0));
    group.unfinished = group.unfinished.as(DType::u32);
    if (group.unfinished.same_as(constant(DType::u32, 0))) group.defers = false;
    group.unfinished = select(checks.hold(), group.unfinished, whole_group());
    return group;
  }

  std::span<const Value> results_of(const GroupValues& group, std::size_t element) const {
    const std::size_t count = group.values.size() / size_;
    return std::span(group.values).subspan(element * count, count);
  }

  Value whole_group() const { return constant(DType::u32, max_bits(DType::u32) >> (32 - size_)); }

  /// Returns whether the element needs another round.
  Value finish_element(const GroupValues& group, const Row& row, Value index, Value round) const {
    // A group may reach beyond the row, where its inputs are zeros.
    const Value exists = index < row.out.length;
    if (!group.defers || !group.resume) {
      make_element(row, index, group.defers, exists);
      return false;
    }
    const Checks checks;
    rows_.require_inside();
    const Progress progress = group.resume({{row.position(index)}, row.values(index)}, round);
    Line results = progress.more;
    results.insert(results.begin(), progress.value);
    when(geometry_.in_place ? !progress.again : Value(true), [&] { row.store(index, results); });
    report(checks, row, index, exists && !progress.again);
    return progress.again;
  }

  /// Returns a u32 with a bit for each element that is left to finish.
  Value store_group(const GroupValues& group, FunctionRef<void()> store) const {
    // In place, an unfinished element must keep its input until it is done.
    const Value whole = geometry_.in_place && group.defers ? group.unfinished == 0 : Value(true);
    when(whole, store);
    if (group.unfinished.same_as(constant(DType::u32, 0))) return group.unfinished;
    return select(whole, group.unfinished, whole_group());
  }

  /// The group's unfinished elements become the items from `first_item` on. With a `row`, an item
  /// is an index in it; without, it counts across the band and then along it.
  void write_group(const GroupValues& group, FunctionRef<void()> store, Value first_item,
                   const Row* row) const {
    const Value left = store_group(group, store);
    if (left.same_as(constant(DType::u32, 0))) return;
    later({left, first_item, group.ahead}, group.rare, [&](Value item, Value round) {
      if (row != nullptr) return finish_element(group, *row, item, round);
      return finish_element(group, rows_.at(item % geometry_.band), item / geometry_.band, round);
    });
  }

  void write_along() {
    const Row row = rows_.at();
    // These positions of the first group lie before the row, where the index wraps out of bounds.
    const Value lead = rows_.start() % size_;
    const Value groups =
        select(rows_.count() == 0, 0, (lead + rows_.count() + (size_ - 1)) / size_);
    for_each_item(groups, [&](Value number) {
      const Value index = (number * size_) - lead;
      const GroupValues group =
          make_group(number + (rows_.start() / size_), row.values(index, size_));
      const auto store = [&] { row.store(index, group.values); };
      if (!schedule_.grid_stride || group.rare) return write_group(group, store, index, &row);
      retries_ = true;
      Value left = store_group(group, store);
      Value is_last = number + rows_.units() >= groups;
      if (gathers_) {
        left = select(number < groups, left, 0);
        is_last = plane_all(is_last);
      }
      finish_in_batches(left, group.ahead, is_last, [&](Value offset, Value round) {
        return finish_element(group, row, offset - lead, round);
      });
    });
  }

  /// Each unit walks down one lane of a tile, through the groups that reach into the row.
  void write_spaced() const {
    const Row row = rows_.at();
    const Grouping grouping = geometry_.grouping;
    const u32 span = size_ * grouping.pitch;
    const Value lane = rows_.unit() % grouping.pitch;
    const Value first = rows_.start() / span;
    const Value end =
        select(rows_.count() == 0, 0, (rows_.start() + rows_.count() + (span - 1)) / span);
    const Value tile =
        ((first / grouping.steps) + (rows_.unit() / grouping.pitch)) * grouping.steps;
    const Value stop = min(end, tile + grouping.steps);
    // Before the row it wraps out of bounds.
    const Value corner = (tile * span) - rows_.start();
    const Value is_ragged = max(corner, corner + ((grouping.steps * span) - 1)) >= row.out.length;
    Var next(max(first, tile));
    loop_while([&] { return next < stop; },
               [&] {
                 const Value number = next;
                 write_spaced_group(row, number, lane, is_ragged);
                 next = number + 1;
               });
  }

  void write_spaced_group(const Row& row, Value number, Value lane, Value is_ragged) const {
    const u32 pitch = geometry_.grouping.pitch;
    const u32 span = size_ * pitch;
    const Value corner = (number * span) - rows_.start();
    const auto index = [&](u32 n) { return (corner + (n * pitch)) + lane; };
    std::vector<Line> values;
    values.reserve(size_);
    for (int n = 0; n < size_; ++n) values.push_back(row.values(index(n)));
    const GroupValues group = make_group(number, values, lane);

    const Value left = store_group(group, [&] {
      const auto store_in_row = [&] {
        for (int n = 0; n < size_; ++n) {
          const Value from = corner + (n * pitch);
          when(from + (pitch - 1) < row.out.length + (pitch - 1),
               [&] { row.store(index(n), results_of(group, n)); });
        }
      };
      rarely(is_ragged, store_in_row, [&] {
        const Row whole = row.unchecked();
        for (int n = 0; n < size_; ++n) {
          whole.store((cast<u64>(corner) + cast<u64>(lane)) + (n * pitch), results_of(group, n));
        }
      });
    });
    if (left.same_as(constant(DType::u32, 0))) return;
    Var wanted(left);
    rarely(is_ragged, [&] {
      for (int n = 0; n < size_; ++n)
        wanted = select(index(n) < row.out.length, wanted, wanted & ~(u32{1} << n));
    });
    later({wanted, ((number * pitch) + lane) * size_, group.ahead}, group.rare,
          [&](Value item, Value round) {
            const Value place =
                (item - (item % span)) + ((item % size_) * pitch) + ((item / size_) % pitch);
            return finish_element(group, row, place - rows_.start(), round);
          });
  }

  /// A GPU's plane retries for as long as its unluckiest unit. Luck evens out over more elements,
  /// so a unit gathers what is `left` of 32 of them, in as many passes as that takes, before it
  /// calls `finish(offset from the row's first group, round)`.
  void finish_in_batches(Value left, Value ahead, Value is_last,
                         FunctionRef<Value(Value, Value)> finish) {
    constexpr int batch = 32;
    const Value width = rows_.units();
    // The batches of all units are numbered in turn, and `next` counts elements through them.
    std::vector<Var> kept;
    builder_.outside(0, [&] {
      kept.emplace_back(rows_.unit() * batch);
      while (kept.size() < 3) kept.emplace_back(DType::u32, 0);
    });
    const Value next = kept[0];
    const Value is_full = next % batch == batch - size_;
    const auto gather = [&](Var& bits, Value more) {
      if (more.same_as(constant(DType::u32, 0))) return more;
      const Value all = bits | (more << next);
      bits = select(is_full, 0, all);
      return all;
    };
    const Items items{select(is_full || is_last, gather(kept[1], left), 0), next - (next % batch),
                      gather(kept[2], ahead.as(DType::u32))};
    const auto offset_of = [&](Value unit, Value first, Value bit) {
      return first + ((((bit / size_) * width) + unit) * size_) + (bit % size_);
    };
    if (gathers_) {
      const Value unit = rows_.unit();
      const auto item_at = [&](Value bit) {
        return offset_of(unit, items.base - (unit * batch), bit);
      };
      when(plane_any(is_full) || is_last, [&] {
        finish_in_plane(items, item_at, is_last, finish);
        // They are zero or unwanted by now. Saying so frees their registers for the retries.
        kept[1] = 0;
        kept[2] = 0;
      });
    } else {
      later(items, false, [&](Value item, Value round) {
        const Value unit = (item / batch) % width;
        return finish(offset_of(unit, ((item / batch) - unit) * batch, item % batch), round);
      });
    }
    kept[0] = next + size_ + select(is_full, (width - 1) * batch, 0);
  }

  /// A group gives one element to each row of the band.
  void write_across() const {
    std::vector<Row> band;
    band.reserve(size_);
    for (int n = 0; n < size_; ++n) band.push_back(rows_.at(constant(DType::u32, n)));
    for_each_item(rows_.count(), [&](Value index) {
      std::vector<Line> values;
      values.reserve(size_);
      for (const Row& row : band) values.push_back(row.values(index));
      const Value number = (index * cast<u32>(rows_.pitch() / size_)) + (rows_.start() / size_);
      const GroupValues group = make_group(number, values);
      const auto store = [&] {
        for (int n = 0; n < size_; ++n) band[n].store(index, results_of(group, n));
      };
      write_group(group, store, index * size_, nullptr);
    });
  }

  /// The values from `lead` on, of the group that came before `group` and then of `group` itself.
  GroupValues straddle(GroupValues group, Value lead, std::size_t depth) {
    // What `now` was the last time.
    const auto previous = [&](Value now) {
      std::optional<Var> kept;
      builder_.outside(depth, [&] { kept.emplace(Value::from_bits(now.type(), 0)); });
      const Value before = *kept;
      *kept = now;
      return before;
    };
    Line both;
    for (const Value& value : group.values) both.push_back(previous(value));
    both.insert(both.end(), group.values.begin(), group.values.end());
    for (int shift = size_ / 2; shift > 0; shift /= 2) {
      const Value moves = (lead & shift) != 0;
      for (int n = 0; n < size_ + shift - 1; ++n) both[n] = select(moves, both[n + shift], both[n]);
    }
    std::copy_n(both.begin(), size_, group.values.begin());
    for (Value* bits : {&group.unfinished, &group.ahead}) {
      const Value now = bits->as(DType::u32);
      if (now.same_as(constant(DType::u32, 0))) continue;
      *bits = ((previous(now) | (now << size_)) >> lead) & whole_group();
    }
    return group;
  }

  /// A unit walks across the band a group at a time, and stores one step behind.
  void write_staggered() {
    const std::vector<Line> values = rows_.at(constant(DType::u32, 0)).values(0, size_);
    const Value steps = 1 + ((rows_.band_rows() + (size_ - 1)) / size_);
    for_each_item(rows_.count(), [&](Value index) {
      const Value first = rows_.start() + (index * cast<u32>(rows_.pitch()));
      const std::size_t depth = builder_.depth();
      repeat(steps, [&](Value step) {
        const GroupValues group =
            straddle(make_group((first / size_) + step, values), first % size_, depth);
        const Value top = (step - 1) * size_;
        const auto store = [&] {
          for (int n = 0; n < size_; ++n) rows_.at(top + n).store(index, results_of(group, n));
        };
        when(step != 0,
             [&] { write_group(group, store, (index * geometry_.band) + top, nullptr); });
      });
    });
  }

  bool gathers_;
  bool retries_ = false;
  const Job& job_;
  const Geometry& geometry_;
  const Schedule& schedule_;
  const RowSlots& slots_;
  Builder builder_;
  Rows rows_;
  int size_;
};

}  // namespace

Program trace_fill_kernel(const Blueprint& blueprint) {
  // A longer sampler leaves no registers for the plane's queue.
  constexpr std::size_t longest_gathering = 2100;
  {
    FillTracer tracer(blueprint, false);
    Program program = tracer.trace();
    std::size_t length = 0;
    program.walk(program.body, [&](Id /*id*/) { ++length; });
    if (!tracer.should_gather() || length > longest_gathering) return program;
  }
  return FillTracer(blueprint, true).trace();
}

}  // namespace randjit::detail
