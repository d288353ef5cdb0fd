#pragma once

#include "randjit/distributions/streams/stream.hpp"

// JAX's key operations on the host, and its Threefry primitive. `fill` draws the tensors.

namespace randjit {

using JaxKey = std::array<u32, 2>;

/// `jax.random.key(seed)`. Without `x64`, as JAX runs by default, the upper half is dropped.
constexpr JaxKey jax_key(i64 seed, bool x64 = false) {
  return {x64 ? static_cast<u32>(seed >> 32) : 0, static_cast<u32>(seed)};
}

/// `jax.random.fold_in(key, data)`.
JaxKey jax_fold_in(const JaxKey& key, u32 data);

/// `jax.random.split(key, count)`.
std::vector<JaxKey> jax_split(const JaxKey& key, u32 count = 2, bool partitionable = true);

/// The call `jax.random.<distribution>(key, ...)`, for `fill`.
StreamCall jax_call(const JaxKey& key, std::string distribution, std::vector<Setting> params = {});

/// Queues Threefry2x32-20 of each element. All tensors hold u32. The inputs broadcast to the shape
/// of the outputs, which must share no memory with them or with each other.
void threefry2x32(const Client& client, const TensorRef& k0, const TensorRef& k1,
                  const TensorRef& x0, const TensorRef& x1, const TensorRef& y0,
                  const TensorRef& y1);

}  // namespace randjit
