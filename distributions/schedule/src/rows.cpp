// Works out, inside the kernel, which part of which row a unit's y and z stand for.

#include "rows.hpp"

#include "randjit/core/unit.hpp"

namespace randjit::detail {

Line Reader::line(Value index, int width) const {
  if (kind == Kind::tensor) return run.load(index, width);
  Line values(width, fixed);
  for (int n = 0; n < width && kind == Kind::counter; ++n) {
    // A group may reach beyond the row, but a counter must stay fit to index a table.
    const Value within = select(index + n < run.length, index + n, 0);
    values[n] = (fixed + run.origin) + (cast<u64>(within) * run.stride);
  }
  return values;
}

void Row::store(Value index, std::span<const Value> results) const {
  std::vector<const Run*> runs{&out};
  for (const Reader& reader : readers) {
    if (reader.kind == Reader::Kind::output) runs.push_back(&reader.run);
  }
  for (std::size_t first = 0; first < runs.size(); ++first) {
    Line line;
    for (std::size_t n = first; n < results.size(); n += runs.size()) line.push_back(results[n]);
    runs[first]->store(index, line);
  }
}

Row Row::unchecked() const {
  Row row = *this;
  const auto free = [](Run& run) {
    run.length = constant(DType::u64, 0);
    run.checked = false;
  };
  free(row.out);
  for (Reader& reader : row.readers) free(reader.run);
  return row;
}

std::vector<Line> Row::values(Value index, int width) const {
  std::vector<Line> lines(width, fixed);
  for (const Reader& reader : readers) {
    const Line read = reader.line(index, width);
    for (int n = 0; n < width; ++n) lines[n][reader.slot] = read[n];
  }
  return lines;
}

Rows::Rows(Builder& builder, const Blueprint& blueprint)
    : geometry_(blueprint.geometry),
      schedule_(blueprint.schedule),
      values_(blueprint.inputs.declare(builder)),
      out_buffer_(blueprint.slots.out.number) {
  const RowSlots& slots = blueprint.slots;
  const auto add_reader = [&](Slot slot, Reader::Kind kind, bool shared_by_group) {
    readers_.push_back({slot.number, kind, shared_by_group, input(slot), {.buffer = slot.number}});
  };
  for (const Walk& walk : blueprint.job.recipe.walks) {
    const Reader::Kind kind = walk.tensor ? Reader::Kind::tensor : Reader::Kind::counter;
    add_reader(walk.slot, walk.is_output ? Reader::Kind::output : kind, walk.shared_by_group);
  }
  if (blueprint.job.where.index != nullptr) add_reader(slots.index, Reader::Kind::tensor, false);

  shape_ = slots.shape.in(values_);
  Slots track{slots.strides.first, slots.shape.count};
  for (const Dims& strides : geometry_.tracks) {
    strides_.push_back(track.in(values_));
    track.first += track.count;
    if (classify(strides.back()) != StrideClass::other) {
      strides_.back().back() = constant(DType::u64, strides.back());
    }
  }
  first_position_ = input(slots.first_position);
  first_number_ = geometry_.first_number ? input(slots.first_number) : first_position_;
  if (!blueprint.job.where.shifts.empty()) shift(blueprint);

  const Value y = Unit().absolute_pos(Axis::y);
  if (schedule_.shares_cubes) row_bits_ = input(slots.row_bits);
  row_ = input(slots.first_row) + (row_bits_ ? cast<u64>(cast<u32>(y) >> *row_bits_) : y);
  rows_ = input(slots.rows);
  if (schedule_.has_mailbox) {
    mailbox_ = {.buffer = slots.mailbox.number, .length = values_[slots.mailbox.number + 1]};
    if (geometry_.goal == Goal::write) rows_ = select(mailbox_->load(0, 1)[0] == 0, rows_, 0);
  }
  locate_row();
  if (blueprint.job.where.list != nullptr) read_list(blueprint);
  locate_segment();
}

void Rows::read_list(const Blueprint& blueprint) {
  const u32 buffer = blueprint.slots.list.number;
  const Run entry{.buffer = buffer,
                  .origin = row_ * values_[buffer + 1],
                  .length = select(row_ < rows_, values_[buffer + 1], 0)};
  u64 column = 0;
  const auto next = [&] { return entry.load(constant(DType::u64, column++), 1)[0]; };
  shape_.back() = next();
  listed_[Geometry::out_track] = next();
  std::size_t track = Geometry::position_track;
  for (const Walk& walk : blueprint.job.recipe.walks) {
    ++track;
    if (walk.is_listed) listed_[track] = next();
  }
}

void Rows::shift(const Blueprint& blueprint) {
  ShiftedStart moved(blueprint.job, blueprint.slots.shifts, values_);
  first_position_ = first_position_ + moved.position;
  first_number_ = geometry_.first_number ? first_number_ + moved.number : first_position_;
  for (std::size_t n = 0; n < moved.followers.size(); ++n) {
    const u32 slot = blueprint.job.recipe.followers[n].slot.number;
    const auto reader = std::ranges::find(readers_, slot, &Reader::slot);
    if (reader != readers_.end() && reader->kind == Reader::Kind::tensor) {
      reader->run.origin = moved.followers[n];
    } else {
      Value& number = reader != readers_.end() ? reader->fixed : values_[slot];
      number = number + moved.followers[n];
    }
  }
  inside_ = std::move(moved.checks);
}

Value Rows::unit() const {
  const Value x = cast<u32>(Unit().absolute_pos(Axis::x));
  if (!row_bits_) return x;
  const Value y = cast<u32>(Unit().absolute_pos(Axis::y));
  return (x << *row_bits_) | (y & ((1 << *row_bits_) - 1));
}

Value Rows::units() const {
  const Value cubes = cast<u32>(Unit().cube_count(Axis::x));
  return row_bits_ ? cubes << *row_bits_ : cubes * schedule_.dim.x;
}

void Rows::require_inside() const {
  for (const Check& check : inside_) require(check);
}

/// Finds the row's place on the other axes. A band's may start before row 0, where it wraps.
void Rows::locate_row() {
  const int size = geometry_.band;
  place_.resize(shape_.size() - 1);
  Value rest = row_;
  for (std::size_t axis = place_.size(); axis-- > 0;) {
    const bool banded = size != 0 && axis + 1 == place_.size();
    const Value lead =
        banded && !geometry_.staggered() ? first_position_ % size : constant(DType::u64, 0);
    // The host counted the bands without knowing a shifted start.
    const Value room = geometry_.shifted_within && !geometry_.staggered() ? Value(size - 1) : lead;
    const Value extent = banded ? (room + shape_[axis] + (size - 1)) / size : shape_[axis];
    const Value outer = axis == 0 ? constant(DType::u64, 0) : rest / extent;
    place_[axis] = rest - (outer * extent);
    if (banded) place_[axis] = (place_[axis] * size) - lead;
    rest = outer;
  }
}

Value Rows::offset_of(const Line& place, std::size_t track) const {
  if (const auto found = listed_.find(track); found != listed_.end()) return found->second;
  Value offset = constant(DType::u64, 0);
  for (std::size_t axis = 0; axis < place.size(); ++axis) {
    offset = offset + (place[axis] * strides_[track][axis]);
  }
  return offset;
}

/// Finds the part of the row that this z covers. Groups are cut where positions cross into
/// another segment; single elements are simply counted off.
void Rows::locate_segment() {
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

Row Rows::at(std::optional<Value> in_band) const {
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
  Row row{run_on(out_buffer_, Geometry::out_track, false), values_, readers_,
          first_position_ + run_on(0, Geometry::position_track, false).origin, pitch()};
  row.numbers =
      run_on(0, geometry_.first_number ? strides_.size() - 1 : Geometry::position_track, false);
  row.numbers.origin = first_number_ + row.numbers.origin;
  std::size_t track = Geometry::position_track;
  for (Reader& reader : row.readers) {
    const Value moved = reader.run.origin;
    reader.run = run_on(reader.run.buffer, ++track, reader.shared_by_group);
    if (!moved.is_constant()) reader.run.origin = reader.run.origin + moved;
    if (reader.kind == Reader::Kind::tensor && geometry_.tracks[track].back() == 0) {
      reader.fixed = reader.run.load(0, 1)[0];
      reader.kind = Reader::Kind::fixed;
    } else if (reader.kind == Reader::Kind::counter && geometry_.tracks[track].back() == 0) {
      reader.fixed = reader.fixed + offset_of(place, track);
      reader.kind = Reader::Kind::fixed;
    }
  }
  return row;
}

Value Rows::band_rows() const {
  return cast<u32>(min(shape_[place_.size() - 1] - place_.back(), geometry_.band));
}

}  // namespace randjit::detail
