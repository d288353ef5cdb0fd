#pragma once

#include "randjit/core/detail/builder.hpp"

namespace randjit::detail {

/// How a view maps row-major positions to memory. Its axes are the tensor's after merging, so a
/// contiguous tensor has one and a pitched tensor two.
struct ViewLayout {
  u32 buffer = 0;
  DType dtype = DType::f32;
  bool checked = true;
  bool shared = false;
  Value len;
  Line shape;
  Line merged_shape;
  Line merged_strides;
};

}  // namespace randjit::detail
