#include "randjit/core/unit.hpp"

#include "randjit/core/detail/builder.hpp"

namespace randjit {
namespace {

using detail::Builder;
using detail::Op;
using PerAxis = FunctionRef<Value(Axis)>;

Value flatten(PerAxis position, PerAxis size) {
  const Value z = position(Axis::z);
  const Value plane = z * size(Axis::y);
  const Value row = plane + position(Axis::y);
  const Value row_start = row * size(Axis::x);
  return row_start + position(Axis::x);
}

}  // namespace

Value Unit::absolute_pos(Axis axis) const {
  return Builder::current().pure(Op::absolute_pos, DType::u64, {}, static_cast<u64>(axis));
}

Value Unit::cube_count(Axis axis) const {
  return Builder::current().pure(Op::cube_count, DType::u64, {}, static_cast<u64>(axis));
}

Value Unit::cube_dim(Axis axis) const {
  return constant(DType::u64, Builder::current().program().cube_dim[static_cast<int>(axis)]);
}

Value Unit::unit_pos(Axis axis) const { return absolute_pos(axis) % cube_dim(axis); }
Value Unit::cube_pos(Axis axis) const { return absolute_pos(axis) / cube_dim(axis); }

Value Unit::absolute_pos() const {
  return flatten([&](Axis axis) { return absolute_pos(axis); },
                 [&](Axis axis) { return cube_count(axis) * cube_dim(axis); });
}

Value Unit::unit_pos() const {
  return flatten([&](Axis axis) { return unit_pos(axis); },
                 [&](Axis axis) { return cube_dim(axis); });
}

Value Unit::cube_pos() const {
  return flatten([&](Axis axis) { return cube_pos(axis); },
                 [&](Axis axis) { return cube_count(axis); });
}

Value Unit::unit_pos_plane() const { return unit_pos() % plane_size; }
Value Unit::plane_pos() const { return unit_pos() / plane_size; }

Value Unit::cube_dim() const { return cube_dim(Axis::x) * cube_dim(Axis::y) * cube_dim(Axis::z); }

Value Unit::cube_count() const {
  return cube_count(Axis::x) * cube_count(Axis::y) * cube_count(Axis::z);
}

}  // namespace randjit
