#pragma once

#include "call.hpp"
#include "randjit/distributions/streams/jax.hpp"

namespace randjit::detail {

/// One of JAX's generator implementations. `jax.random` is the same on top of each.
class JaxGenerator {
 public:
  virtual ~JaxGenerator() = default;

  /// The unsigned elements of a tensor of random bits.
  virtual ElementFunction bits(const JaxKey& key, DType type, const Dims& shape) const = 0;
  /// The words of the keys of a split, of shape `keys` and then 2.
  virtual ElementFunction split(const JaxKey& key, const Dims& keys) const = 0;

  virtual std::array<JaxKey, 2> split_in_two(const JaxKey& key) const = 0;
  virtual JaxKey fold_in(const JaxKey& key, u32 data) const = 0;
};

/// The call's key, or that of its seed.
JaxKey jax_key_of(const CheckedCall& call);

void lower_jax_random(CheckedCall& call, const JaxGenerator& generator);

/// What `jax.random` offers on a generator with bits of every width, or of 32 only.
std::vector<StreamOffer> jax_offers(bool every_width);

}  // namespace randjit::detail
