#pragma once

#include "randjit/core/value.hpp"

// Casts between f32 and the floats of 8 bits. They are made of integer operations, so no backend
// has to know those types.

namespace randjit::detail {

Value narrow_to_quarter(DType type, Value single);
Value widen_quarter(Value quarter);

}  // namespace randjit::detail
