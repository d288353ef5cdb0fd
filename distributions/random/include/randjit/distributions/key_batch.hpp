#pragma once

#include "randjit/distributions/fill.hpp"

namespace randjit {

/// Queues `key.fold_in(id).words()` for each of `ids`, which are integers; a negative one counts as
/// its two's complement in 64 bits. `keys` is u32, with the shape of `ids` and then an axis of 4.
/// Keys in memory broadcast to `keys`.
void fold_in_each(const Client& client, const KeySource& key, const TensorRef& ids,
                  const TensorRef& keys);

namespace detail {
/// Keys in memory as four u32 each, which is how two u64 lie too.
TensorRef key_words_of(const TensorRef& keys);
}  // namespace detail

}  // namespace randjit
