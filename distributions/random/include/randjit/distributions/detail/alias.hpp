#pragma once

#include "randjit/core/control.hpp"

namespace randjit::detail {

/// The i32 class that a u64 word selects from `categorical`'s table, whose u32 columns `entry`
/// reads.
Value class_by_alias(Value word, Value classes, FunctionRef<Value(Value)> entry);

}  // namespace randjit::detail
