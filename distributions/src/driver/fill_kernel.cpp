#include "fill_kernel.hpp"

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/unit.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::detail {
namespace {

/// An operand inside the kernel.
struct Reader {
  /// A tensor that is the same along a row is read once, and becomes a scalar.
  Operand::Kind kind = Operand::Kind::scalar;
  /// Its value, or a counter's first.
  Value fixed{};
  /// A tensor's elements, or a counter's offsets.
  Run run{};
  bool shared_by_group = false;

  bool has_strides() const {
    return kind == Operand::Kind::tensor || kind == Operand::Kind::counter;
  }

  Line line(Value index, int width) const {
    if (kind == Operand::Kind::tensor) return run.load(index, width);
    Line values(width, fixed);
    for (int n = 0; n < width && kind == Operand::Kind::counter; ++n) {
      // A group may reach beyond the row, but a counter must stay fit to index a table.
      const Value within = select(index + n < run.length, index + n, 0);
      values[n] = (fixed + run.origin) + (cast<u64>(within) * run.stride);
    }
    return values;
  }
};

/// The part of a row that lies in one segment.
struct Row {
  Run out;
  std::vector<Reader> readers;
  /// That of the first element.
  Value position;
};

class FillTracer {
 public:
  FillTracer(const FillJob& job, const Geometry& geometry, const Schedule& schedule)
      : job_(job),
        geometry_(geometry),
        schedule_(schedule),
        builder_(job.recipe.name(), schedule.dim) {}

  Program trace() {
    declare_parameters();
    locate_row();
    locate_segment();
    const int size = geometry_.grouping.size;
    if (geometry_.across) {
      std::vector<Row> band;
      band.reserve(size);
      for (int n = 0; n < size; ++n) band.push_back(row_at(constant(DType::u32, n)));
      for_each_item(count_, [&](Value index) { write_across(band, index); });
      return builder_.finish();
    }
    const Row row = row_at({});
    if (size == 0) {
      for_each_item(count_, [&](Value index) { write_element(row, index); });
    } else {
      const Value lead = start_ % size;
      const Value groups = select(count_ == 0, 0, (lead + count_ + (size - 1)) / size);
      for_each_item(groups, [&](Value number) { write_along(row, number, lead); });
    }
    return builder_.finish();
  }

 private:
  Reader declare(const Operand& operand) {
    Reader reader{.kind = operand.kind, .shared_by_group = operand.shared_by_group};
    switch (operand.kind) {
      case Operand::Kind::tensor:
        reader.run.buffer = builder_.add_buffer(operand.type, Parameter::Kind::input);
        break;
      case Operand::Kind::table:
        reader.fixed =
            constant(DType::u32, builder_.add_buffer(operand.type, Parameter::Kind::input));
        break;
      case Operand::Kind::constant:
        builder_.add_scalar(operand.type);
        reader.fixed = Value::from_bits(operand.type, operand.word);
        break;
      case Operand::Kind::scalar:
      case Operand::Kind::counter: reader.fixed = builder_.add_scalar(operand.type); break;
    }
    return reader;
  }

  void declare_parameters() {
    out_buffer_ = builder_.add_buffer(job_.out.dtype(), Parameter::Kind::output);
    row_ = builder_.add_scalar(DType::u64) + Unit().absolute_pos(Axis::y);
    for (const Operand& operand : job_.operands) readers_.push_back(declare(operand));
    if (job_.index != nullptr)
      readers_.push_back(declare({Operand::Kind::tensor, job_.index->dtype()}));
    first_position_ = builder_.add_scalar(DType::u64);
    rows_ = builder_.add_scalar(DType::u64);
    shape_ = declare_axes();
    for (const Dims& strides : geometry_.tracks) {
      strides_.push_back(declare_axes());
      if (classify(strides.back()) != StrideClass::other) {
        strides_.back().back() = constant(DType::u64, strides.back());
      }
    }
  }

  Line declare_axes() {
    Line values;
    while (values.size() < geometry_.shape.size())
      values.push_back(builder_.add_scalar(DType::u64));
    return values;
  }

  /// Finds the row's place on the other axes. A band's may start before row 0, where it wraps.
  void locate_row() {
    const int size = geometry_.grouping.size;
    place_.resize(shape_.size() - 1);
    Value rest = row_;
    for (std::size_t axis = place_.size(); axis-- > 0;) {
      const bool banded = geometry_.across && axis + 1 == place_.size();
      const Value lead = banded ? first_position_ % size : Value();
      const Value extent = banded ? (lead + shape_[axis] + (size - 1)) / size : shape_[axis];
      const Value outer = axis == 0 ? constant(DType::u64, 0) : rest / extent;
      place_[axis] = rest - (outer * extent);
      if (banded) place_[axis] = (place_[axis] * size) - lead;
      rest = outer;
    }
  }

  Value offset_of(const Line& place, std::size_t track) const {
    Value offset = constant(DType::u64, 0);
    for (std::size_t axis = 0; axis < place.size(); ++axis) {
      offset = offset + (place[axis] * strides_[track][axis]);
    }
    return offset;
  }

  Value pitch() const { return strides_[Geometry::position_track].back(); }

  /// Finds the part of the row that this z covers. Groups are cut where positions cross into
  /// another segment; single elements are simply counted off.
  void locate_segment() {
    const bool grouped = geometry_.grouping.size != 0;
    const Value from = grouped ? first_position_ + offset_of(place_, Geometry::position_track)
                               : constant(DType::u64, 0);
    const Value step = grouped ? pitch() : constant(DType::u64, 1);
    segment_start_ = ((from / segment_length) + Unit().absolute_pos(Axis::z)) * segment_length;
    const auto elements_before = [&](Value position) {
      return ((position - from) + (step - 1)) / step;
    };
    skipped_ = elements_before(max(from, segment_start_));
    const Value end = min(shape_.back(), elements_before(segment_start_ + segment_length));
    count_ = select(row_ < rows_ && skipped_ < end, cast<u32>(end - skipped_), 0);
    start_ = cast<u32>((from + (skipped_ * step)) - segment_start_);
  }

  /// `in_band` is a u32 that picks a row of the band, if there is one. Those that lie outside the
  /// output are empty.
  Row row_at(std::optional<Value> in_band) const {
    Line place = place_;
    Line shared_place = place_;
    Value count = count_;
    if (in_band) {
      const Value number = place.back() + cast<u64>(*in_band);
      const Value exists = number < shape_[place.size() - 1];
      place.back() = select(exists, number, 0);
      shared_place.pop_back();
      count = select(exists, count, 0);
    }
    const auto run_on = [&](u32 buffer, std::size_t track, bool shared) {
      const Value stride = strides_[track].back();
      return Run{buffer, offset_of(shared ? shared_place : place, track) + (skipped_ * stride),
                 stride, shared ? count_ : count};
    };
    Row row{run_on(out_buffer_, Geometry::out_track, false), readers_,
            first_position_ + run_on(0, Geometry::position_track, false).origin};
    std::size_t track = Geometry::position_track;
    for (Reader& reader : row.readers) {
      if (!reader.has_strides()) continue;
      reader.run = run_on(reader.run.buffer, ++track, reader.shared_by_group);
      if (reader.kind == Operand::Kind::tensor && geometry_.tracks[track].back() == 0) {
        reader = {.fixed = reader.run.load(0, 1)[0]};
      }
    }
    return row;
  }

  /// Deals out the u32 numbers below `count` to the units.
  void for_each_item(Value count, FunctionRef<void(Value)> body) const {
    const Value x = cast<u32>(Unit().absolute_pos(Axis::x));
    const Grouping grouping = geometry_.grouping;
    if (grouping.steps > 1) {
      const Value first =
          ((x / grouping.pitch) * (grouping.pitch * grouping.steps)) + (x % grouping.pitch);
      repeat(constant(DType::u32, grouping.steps), [&](Value step) {
        const Value item = first + (step * grouping.pitch);
        when(item < count, [&] { body(item); });
      });
    } else if (schedule_.grid_stride) {
      const Value width = cast<u32>(Unit().cube_count(Axis::x)) * schedule_.dim.x;
      Var next(x);
      loop_while([&] { return next < count; },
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
      reject("{} gives {}; the output holds {}", job_.recipe.name(), name_of(value.type()),
             name_of(job_.out.dtype()));
    }
    return value;
  }

  static Line operands_at(const Row& row, Value index) {
    Line operands;
    for (const Reader& reader : row.readers) operands.push_back(reader.line(index, 1)[0]);
    return operands;
  }

  Value position_at(const Row& row, Value index) const {
    return row.position + (cast<u64>(index) * pitch());
  }

  void write_element(const Row& row, Value index) const {
    Line operands = operands_at(row, index);
    if (job_.recipe.writes_output()) {
      job_.recipe.write(operands, out_buffer_,
                        row.out.origin + (cast<u64>(index) * row.out.stride));
      return;
    }
    Value position = position_at(row, index);
    Value valid = true;
    if (job_.index != nullptr) {
      position = cast<u64>(operands.back());
      operands.pop_back();
      valid = position < max_elements;
      position = position % max_elements;
    }
    const Value value = stored(job_.recipe.element(position, operands));
    row.out.store(index, std::array{select(valid, value, invalid_value(value.type()))});
  }

  /// Makes group `number` of the segment and has it stored. Its unfinished elements are the items
  /// from `first_item` on, and `locate` gives an item's row and its index there.
  void write_group(Value number, std::span<const Line> operands,
                   FunctionRef<void(const Line&)> store, Value first_item,
                   FunctionRef<std::pair<Row, Value>(Value)> locate) const {
    const int size = geometry_.grouping.size;
    const GroupValues group = job_.recipe.group({segment_start_, number, size}, operands);
    stored(group.values.at(0));

    Value unfinished = group.unfinished.as(DType::u32);
    // In place, an unfinished element must keep its input until it is done.
    const Value whole = geometry_.in_place ? unfinished == 0 : Value(true);
    when(whole, [&] { store(group.values); });
    if (unfinished.same_as(constant(DType::u32, 0))) return;
    unfinished = select(whole, unfinished, max_bits(DType::u32) >> (32 - size));
    later({unfinished, first_item, group.ahead}, group.rare, [&](Value item, Value round) {
      const std::pair<Row, Value> found = locate(item);
      const Row& row = found.first;
      const Value index = found.second;
      if (!group.resume) {
        write_element(row, index);
        return Value(false);
      }
      const Progress progress =
          group.resume(position_at(row, index), operands_at(row, index), round);
      when(geometry_.in_place ? !progress.again : Value(true),
           [&] { row.out.store(index, std::array{progress.value}); });
      return progress.again;
    });
  }

  /// `lead` positions of the first group lie before the row, where the index wraps out of bounds.
  void write_along(const Row& row, Value number, Value lead) const {
    const int size = geometry_.grouping.size;
    const Value index = (number * size) - lead;
    std::vector<Line> operands;
    operands.reserve(row.readers.size());
    for (const Reader& reader : row.readers) operands.push_back(reader.line(index, size));
    write_group(
        number + (start_ / size), operands,
        [&](const Line& values) { row.out.store(index, values); }, index,
        [&](Value item) { return std::pair(row, item); });
  }

  /// The group gives element `index` of each row in the band.
  void write_across(const std::vector<Row>& band, Value index) const {
    const int size = geometry_.grouping.size;
    std::vector<Line> operands(readers_.size());
    for (const Row& row : band) {
      const Line own = operands_at(row, index);
      for (std::size_t n = 0; n < own.size(); ++n) operands[n].push_back(own[n]);
    }
    const auto store = [&](const Line& values) {
      for (int n = 0; n < size; ++n) band[n].out.store(index, std::span(&values[n], 1));
    };
    write_group((index * cast<u32>(pitch() / size)) + (start_ / size), operands, store,
                index * size,
                [&](Value item) { return std::pair(row_at(item % size), item / size); });
  }

  const FillJob& job_;
  const Geometry& geometry_;
  const Schedule& schedule_;
  Builder builder_;

  u32 out_buffer_ = 0;
  std::vector<Reader> readers_;
  Value row_;
  Value rows_;
  Value first_position_;
  Line shape_;
  std::vector<Line> strides_;

  Line place_;
  Value segment_start_;
  /// The elements of the row in this segment, and those before it.
  Value count_;
  Value skipped_;
  /// The first one's offset in the segment.
  Value start_;
};

}  // namespace

GroupValues Recipe::group(const Group& /*group*/, std::span<const Line> /*operands*/) const {
  reject("{} asks for groups but cannot make them", name());
}

Program trace_fill_kernel(const FillJob& job, const Geometry& geometry, const Schedule& schedule) {
  return FillTracer(job, geometry, schedule).trace();
}

}  // namespace randjit::detail
