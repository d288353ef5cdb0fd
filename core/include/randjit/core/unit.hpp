#pragma once

#include "randjit/core/value.hpp"

namespace randjit {

enum class Axis : u8 { x, y, z };

/// The running unit's place in the launch, as u64 values. Without an axis, sizes are products and
/// positions are flattened with x fastest.
class Unit {
 public:
  /// `cube_pos * cube_dim + unit_pos` on that axis.
  Value absolute_pos(Axis axis) const;
  /// Flattened over the whole grid of units, so not `cube_pos() * cube_dim() + unit_pos()` when
  /// cubes have several dimensions.
  Value absolute_pos() const;

  Value unit_pos(Axis axis) const;
  Value unit_pos() const;
  /// The unit's lane in its plane, and that plane's number in the cube.
  Value unit_pos_plane() const;
  Value plane_pos() const;

  Value cube_pos(Axis axis) const;
  Value cube_pos() const;
  Value cube_dim(Axis axis) const;
  Value cube_dim() const;
  Value cube_count(Axis axis) const;
  Value cube_count() const;
};

}  // namespace randjit
