#pragma once

#include "randjit/core/tensor.hpp"

namespace randjit::detail {

/// The distance between neighbours along an axis, or 0 if it has none.
i64 byte_step(const TensorRef& tensor, std::size_t axis);

/// A run of addresses, modulo a period. It may wrap around.
struct PartOfPeriod {
  u64 start;
  u64 length;
};

/// The part of each `period` bytes that the tensor keeps to.
PartOfPeriod part_of_period(const TensorRef& tensor, u64 period);

}  // namespace randjit::detail
