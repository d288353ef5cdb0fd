#pragma once

#include "randjit/core/detail/builder.hpp"

namespace randjit::detail {

/// Does what `later` does, with the items of a whole plane dealt out evenly among its units. All of
/// them must come here together, and once more with `is_last`, which finishes what is left.
/// `item_at(j)` is the item of bit j, in place of `base + j`.
void finish_in_plane(const Items& items, FunctionRef<Value(Value)> item_at, Value is_last,
                     FunctionRef<Value(Value, Value)> body);

}  // namespace randjit::detail
