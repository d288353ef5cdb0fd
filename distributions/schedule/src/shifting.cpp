#include "randjit/distributions/detail/shifting.hpp"

#include "geometry.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {
namespace {

constexpr std::size_t most_shifts = 2;
/// Beyond any shape, and yet a start and all its shifts add up without overflow.
constexpr i64 longest_step = i64{1} << 61;

const Window& window_of(const std::optional<Window>& window) {
  if (!window) reject("shifts are given without a window; give the window that they move");
  return *window;
}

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

Shifting::Shifting(std::span<const Shift> given, const std::optional<Window>& moved,
                   const TensorRef& out)
    : shifts(given), window(window_of(moved)), shape(out.shape()) {
  if (shifts.size() > most_shifts) {
    reject("{} shifts are given; give at most {}", shifts.size(), most_shifts);
  }
  for (const Shift& shift : shifts) require_suitable(shift, out);
}

void Shifting::append_key(std::pmr::vector<u64>& key) const {
  key.insert(key.end(), {shape.size(), shifts.size()});
  for (const Shift& shift : shifts) key.push_back(static_cast<u64>(shift.counts.dtype()));
  for (const Follower& follower : followers) key.push_back(follower.operand);
}

void Shifting::append_arguments(std::pmr::vector<u64>& words, const FillJob& job) const {
  const auto append = [&](const Dims& dims) {
    words.insert(words.end(), dims.begin(), dims.end());
  };
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    words.push_back(window.start[axis]);
    words.push_back(window.global_shape[axis] - shape[axis]);
  }
  for (const Shift& shift : shifts) {
    words.push_back(std::bit_cast<u64>(shift.counts.data()));
    words.push_back(shift.counts.strides()[0]);
    append(shift.units);
  }
  // Without a window of the driver's, followers number the draws.
  append(job.window != nullptr ? position_strides(job) : Dims::filled(shape.size(), 0));
  append(dense_strides(window.global_shape));
  for (const Follower& follower : followers) append(follower.strides);
}

ShiftedStart::ShiftedStart(Builder& builder, const Shifting& shifting) {
  const std::size_t rank = shifting.shape.size();
  Line start;
  Line last_start;
  while (start.size() < rank) {
    start.push_back(builder.add_scalar(DType::i64));
    last_start.push_back(builder.add_scalar(DType::i64));
  }
  Line moved(rank, constant(DType::i64, 0));
  for (const Shift& shift : shifting.shifts) {
    const Run counts{.buffer = builder.add_buffer(shift.counts.dtype(), Parameter::Kind::input),
                     .stride = builder.add_scalar(DType::u64),
                     .length = constant(DType::u32, rank)};
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const Value count = cast<i64>(counts.load(constant(DType::u32, axis), 1)[0]);
      const Value unit = builder.add_scalar(DType::i64);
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
  const auto along_next_strides = [&] {
    Value sum = constant(DType::u64, 0);
    for (const Value& step : moved) sum = sum + (cast<u64>(step) * builder.add_scalar(DType::u64));
    return select(inside, sum, 0);
  };
  position = along_next_strides();
  number = along_next_strides();
  while (operands.size() < shifting.followers.size()) operands.push_back(along_next_strides());
}

}  // namespace randjit::detail
