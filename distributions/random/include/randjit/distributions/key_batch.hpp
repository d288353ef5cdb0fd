#pragma once

#include "randjit/core/client.hpp"
#include "randjit/distributions/key.hpp"

namespace randjit {

/// Queues `key.fold_in(id).words()` for each of `ids`, which are integers; a negative one counts as
/// its two's complement in 64 bits. `keys` is u32, with the shape of `ids` and then an axis of 4.
void fold_in_each(const Client& client, const Key& key, const TensorRef& ids,
                  const TensorRef& keys);

}  // namespace randjit
