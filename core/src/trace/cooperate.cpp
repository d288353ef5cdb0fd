// The plane operations, written with the IR's three, so that no emitter knows their order.

#include "randjit/core/cooperate.hpp"

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/unit.hpp"

namespace randjit {
namespace {

using detail::Builder;
using detail::Op;

Value own_lane() { return cast<u32>(Unit().unit_pos_plane()); }

/// Whether the unit's plane has a unit at a u32 lane below 32.
Value has_unit(Value lane) {
  const u64 units = Builder::current().program().cube_dim.units();
  if (units % plane_size == 0 || lane.same_as(constant(DType::u32, 0))) return true;
  return (cast<u32>(Unit().plane_pos()) * plane_size) + lane < units;
}

/// Narrow values travel as 32 bits.
Value moved(Value value, FunctionRef<Value(Value)> move) {
  const DType type = value.type();
  if (size_of(type) >= 4) return move(value.as(type));
  return cast(type, move(cast(is_half(type) ? DType::f32 : DType::u32, value)));
}

Value exchange(Value value, u32 distance) {
  return moved(value, [&](Value word) {
    return Builder::current().append(
        {.op = Op::exchange, .type = word.type(), .immediate = distance}, std::array{word});
  });
}

Value number(std::string_view operation, Value value) {
  if (value.type() == DType::boolean) {
    detail::reject("{} got bool; it takes integers or floats, so cast it", operation);
  }
  return value.as(value.type());
}

Value reduce(Value value, FunctionRef<Value(Value, Value)> combine) {
  for (u32 distance = plane_size / 2; distance != 0; distance /= 2) {
    value =
        select(has_unit(own_lane() ^ distance), combine(value, exchange(value, distance)), value);
  }
  return plane_shuffle(value, 0);
}

/// `min` and `max` keep only a NaN that comes second.
Value keeping_nan(Value first, Value result) {
  return is_float(first.type()) ? select(is_nan(first), first, result) : result;
}

}  // namespace

void sync_cube() { Builder::current().append({.op = Op::barrier}, {}); }

Value plane_sum(Value value) {
  return reduce(number("plane_sum", value), [](Value a, Value b) { return a + b; });
}

Value plane_min(Value value) {
  return reduce(number("plane_min", value),
                [](Value a, Value b) { return keeping_nan(a, min(a, b)); });
}

Value plane_max(Value value) {
  return reduce(number("plane_max", value),
                [](Value a, Value b) { return keeping_nan(a, max(a, b)); });
}

// After each step, `total` is the sum of an aligned run of lanes that is twice as long. A lane uses
// only the totals of runs below it, which are whole even in a short plane.
Value plane_inclusive_sum(Value value) {
  Value sum = number("plane_inclusive_sum", value);
  Value total = sum;
  for (u32 distance = 1; distance < plane_size; distance *= 2) {
    const Value other = exchange(total, distance);
    sum = select((own_lane() & distance) != 0, other + sum, sum);
    total = total + other;
  }
  return sum;
}

Value plane_exclusive_sum(Value value) {
  const Value sum = plane_inclusive_sum(number("plane_exclusive_sum", value));
  return select(own_lane() == 0, 0, plane_shuffle(sum, own_lane() - 1));
}

Value plane_shuffle(Value value, Value lane) {
  if (!is_integer(lane.type())) {
    detail::reject("lane has type {}; it must be an integer", name_of(lane.type()));
  }
  const Value source = cast<u32>(lane) % plane_size;
  const Value result = moved(value, [&](Value word) {
    return Builder::current().append({.op = Op::shuffle, .type = word.type()},
                                     std::array{word, source});
  });
  return select(has_unit(source), result, Value::from_bits(result.type(), 0));
}

Value plane_broadcast(Value value, Value lane) {
  return plane_shuffle(value, lane.is_constant() ? lane : plane_shuffle(lane, 0));
}

Value plane_any(Value condition) { return plane_ballot(condition) != 0; }
Value plane_all(Value condition) { return plane_ballot(!condition) == 0; }

Value plane_ballot(Value condition) {
  return Builder::current().append({.op = Op::ballot, .type = DType::u32},
                                   std::array{condition.as(DType::boolean)});
}

}  // namespace randjit
