#include "fill_kernel.hpp"

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/unit.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::detail {
namespace {

/// An operand inside the kernel: one value for the whole row, a run of memory, or a counter.
struct Reader {
  Value fixed;
  std::optional<Run> run;
  /// Gives `fixed` plus the run's offsets, and reads no memory.
  bool counts = false;

  Line line(Value index, int width) const {
    if (!counts) return run ? run->load(index, width) : Line(width, fixed);
    Line values;
    for (int n = 0; n < width; ++n) {
      // A group may reach beyond the row, but a counter must stay fit to index a table.
      const Value within = select(index + n < run->length, index + n, 0);
      values.push_back((fixed + run->origin) + (cast<u64>(within) * run->stride));
    }
    return values;
  }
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
    locate_segment();
    out_ = run_on(out_.buffer, Geometry::out_track);
    std::size_t track = Geometry::position_track;
    for (Reader& reader : readers_) {
      if (reader.counts) {
        reader.run = run_on(0, ++track);
      } else if (reader.run) {
        reader = reader_on(reader.run->buffer, ++track);
      }
    }
    const Grouping grouping = geometry_.grouping;
    if (grouping.size == 0) {
      for_each_item(count_, [&](Value index) { write_element(index); });
    } else {
      const Value lead = start_ % grouping.size;
      const Value groups =
          select(count_ == 0, 0, (lead + count_ + (grouping.size - 1)) / grouping.size);
      for_each_item(groups, [&](Value number) { write_group(number, lead); });
    }
    return builder_.finish();
  }

 private:
  void declare_parameters() {
    out_.buffer = builder_.add_buffer(job_.out.dtype(), Parameter::Kind::output);
    row_ = builder_.add_scalar(DType::u64) + Unit().absolute_pos(Axis::y);
    const auto add_tensor = [&](DType type) {
      readers_.emplace_back().run.emplace().buffer =
          builder_.add_buffer(type, Parameter::Kind::input);
    };
    for (const Operand& operand : job_.operands) {
      if (operand.kind == Operand::Kind::tensor) {
        add_tensor(operand.type);
        continue;
      }
      Reader& reader = readers_.emplace_back();
      if (operand.kind == Operand::Kind::table) {
        const u32 buffer = builder_.add_buffer(operand.type, Parameter::Kind::input);
        reader.fixed = constant(DType::u32, buffer);
        continue;
      }
      const Value argument = builder_.add_scalar(operand.type);
      const bool passed = operand.kind != Operand::Kind::constant;
      reader.fixed = passed ? argument : Value::from_bits(operand.type, operand.word);
      reader.counts = operand.kind == Operand::Kind::counter;
    }
    if (job_.index != nullptr) add_tensor(job_.index->dtype());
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

  /// Where this row starts on a track.
  Value row_offset(std::size_t track) const {
    Value offset = constant(DType::u64, 0);
    Value rest = row_;
    for (std::size_t axis = shape_.size() - 1; axis-- > 0;) {
      const Value outer = axis == 0 ? constant(DType::u64, 0) : rest / shape_[axis];
      offset = offset + ((rest - outer * shape_[axis]) * strides_[track][axis]);
      rest = outer;
    }
    return offset;
  }

  /// Finds the part of the row that this z covers. Groups are cut where positions cross into
  /// another segment; single elements are simply counted off.
  void locate_segment() {
    const Value row_position = first_position_ + row_offset(Geometry::position_track);
    const Value from = geometry_.grouping.size == 0 ? constant(DType::u64, 0) : row_position;
    segment_start_ = ((from / segment_length) + Unit().absolute_pos(Axis::z)) * segment_length;
    const Value begin = max(from, segment_start_);
    const Value end = min(from + shape_.back(), segment_start_ + segment_length);
    count_ = select(row_ < rows_ && begin < end, cast<u32>(end - begin), 0);
    start_ = cast<u32>(begin - segment_start_);
    skipped_ = begin - from;
    position_ = row_position + (skipped_ * strides_[Geometry::position_track].back());
  }

  Run run_on(u32 buffer, std::size_t track) const {
    const Value stride = strides_[track].back();
    return {buffer, row_offset(track) + (skipped_ * stride), stride, count_};
  }

  Reader reader_on(u32 buffer, std::size_t track) const {
    const Run run = run_on(buffer, track);
    if (geometry_.tracks[track].back() != 0) return {{}, run};
    return {run.load(0, 1)[0], {}};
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

  void write_element(Value index) const {
    Line operands;
    for (const Reader& reader : readers_) operands.push_back(reader.line(index, 1)[0]);
    if (job_.recipe.writes_output()) {
      job_.recipe.write(operands, out_.buffer, out_.origin + (cast<u64>(index) * out_.stride));
      return;
    }
    Value position = position_ + (cast<u64>(index) * strides_[Geometry::position_track].back());
    Value valid = true;
    if (job_.index != nullptr) {
      position = cast<u64>(operands.back());
      operands.pop_back();
      valid = position < max_elements;
      position = position % max_elements;
    }
    const Value value = stored(job_.recipe.element(position, operands));
    out_.store(index, std::array{select(valid, value, invalid_value(value.type()))});
  }

  /// `lead` positions of the first group lie before the row, where the index wraps out of bounds.
  void write_group(Value number, Value lead) const {
    const int size = geometry_.grouping.size;
    const Value index = (number * size) - lead;
    std::vector<Line> operands;
    operands.reserve(readers_.size());
    for (const Reader& reader : readers_) operands.push_back(reader.line(index, size));
    GroupValues group =
        job_.recipe.group({segment_start_, number + (start_ / size), size}, operands);
    stored(group.values.at(0));

    Value unfinished = group.unfinished.as(DType::u32);
    // In place, an unfinished element must keep its input until it is redone.
    const Value whole = geometry_.in_place ? unfinished == 0 : Value(true);
    when(whole, [&] { out_.store(index, group.values); });
    if (unfinished.same_as(constant(DType::u32, 0))) return;
    unfinished = select(whole, unfinished, max_bits(DType::u32) >> (32 - size));
    later(unfinished, index, group.rare, [&](Value item) { write_element(item); });
  }

  const FillJob& job_;
  const Geometry& geometry_;
  const Schedule& schedule_;
  Builder builder_;

  Run out_;
  std::vector<Reader> readers_;
  Value row_;
  Value rows_;
  Value first_position_;
  Line shape_;
  std::vector<Line> strides_;

  Value segment_start_;
  /// The elements of the row in this segment, and those before it.
  Value count_;
  Value skipped_;
  /// The first one's position, and its offset in the segment.
  Value position_;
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
