// Checks and binds a window's shifts on the host, and applies them in the kernel.

#include "shifting.hpp"

#include "geometry.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/line.hpp"

namespace randjit::detail {
namespace {

/// Beyond any shape, and yet a start and all its shifts add up without overflow.
constexpr i64 longest_step = i64{1} << 61;

void require_suitable(const Shift& shift, const TensorRef& out) {
  const TensorRef& counts = shift.counts;
  if ((counts.dtype() != DType::i32 && counts.dtype() != DType::i64) ||
      counts.shape() != Dims{static_cast<i64>(out.rank())} || shift.units.size() != out.rank()) {
    reject(
        "a shift has counts of dtype {} and shape {}, and units {}; it must have an i32 or i64 "
        "count and a unit for each of the output's {} axes",
        name_of(counts.dtype()), counts.shape().to_string(), shift.units.to_string(), out.rank());
  }
  if (counts.size() != 0 && out.size() != 0 && counts.place() != out.place()) {
    reject("a shift's counts are in memory on {}; they must be with the output, on {}",
           counts.place().to_string(), out.place().to_string());
  }
  if (counts.may_share_memory(out)) {
    reject("a shift's counts share memory with the output; they must not");
  }
}

}  // namespace

void require_suitable_shifts(const Job& job) {
  const std::span<const Shift> shifts = job.where.shifts;
  if (job.where.window == nullptr) {
    reject("shifts are given without a window; give the window that they move");
  }
  if (shifts.size() > most_shifts) {
    reject("{} shifts are given; give at most {}", shifts.size(), most_shifts);
  }
  for (const Shift& shift : shifts) require_suitable(shift, job.out);
}

ShiftSlots bind_shifts(Inputs& inputs, const Job& job) {
  const Window& window = *job.where.window;
  const std::size_t rank = inputs.bake("shifted_axes", job.out.rank());
  Dims last_start = window.global_shape;
  for (std::size_t axis = 0; axis < rank; ++axis) last_start[axis] -= job.out.shape()[axis];
  ShiftSlots slots{inputs.numbers(window.start), inputs.numbers(last_start), {}, {}};
  for (std::size_t n = 0; n < job.where.shifts.size(); ++n) {
    const auto& [counts, units] = job.where.shifts[n];
    slots.counts[n] = {inputs.table(counts.dtype(), counts.data()),
                       inputs.number(DType::u64, counts.strides()[0]), inputs.numbers(units)};
  }
  slots.strides =
      inputs.numbers(job.where.by_counters ? Dims::filled(rank, 0) : position_strides(job));
  slots.strides.count += inputs.numbers(dense_strides(window.global_shape)).count;
  for (const Follower& follower : job.recipe.followers) {
    inputs.bake("follower", follower.slot.number);
    slots.strides.count += inputs.numbers(follower.strides).count;
  }
  return slots;
}

ShiftedStart::ShiftedStart(const Job& job, const ShiftSlots& slots, const Line& values) {
  const std::size_t rank = job.out.rank();
  const Line start = cast<i64>(slots.start.in(values));
  const Line last_start = cast<i64>(slots.last_start.in(values));
  Line moved(rank, constant(DType::i64, 0));
  for (const auto& [buffer, stride, units] :
       std::span(slots.counts).first(job.where.shifts.size())) {
    const Run counts{.buffer = buffer.number,
                     .stride = values[stride.number],
                     .length = constant(DType::u32, rank)};
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const Value count = cast<i64>(counts.load(constant(DType::u32, axis), 1)[0]);
      const Value unit = cast<i64>(values[units.first + axis]);
      const Value step = count * unit;
      checks.push_back(
          {mul_hi(count, unit) == (step >> 63) && step <= longest_step && step >= -longest_step,
           fmt::format("a shift of {} times {} takes the window out of the global shape on axis {}",
                       shown(count), shown(unit), axis),
           {count, unit}});
      moved[axis] = moved[axis] + step;
    }
  }
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const Value now = start[axis] + moved[axis];
    checks.push_back({now >= 0 && now <= last_start[axis],
                      fmt::format("the shifted window starts at {} on axis {}; to lie within the "
                                  "global shape it must start from 0 to {}",
                                  shown(now), axis, shown(last_start[axis])),
                      {now, last_start[axis]}});
  }
  Value inside = true;
  for (const Check& check : checks) inside = inside && check.holds;
  u32 stride = slots.strides.first;
  const auto along_next_strides = [&] {
    Value sum = constant(DType::u64, 0);
    for (const Value& step : moved) sum = sum + (cast<u64>(step) * values[stride++]);
    return select(inside, sum, 0);
  };
  position = along_next_strides();
  number = along_next_strides();
  while (followers.size() < job.recipe.followers.size()) followers.push_back(along_next_strides());
}

}  // namespace randjit::detail
