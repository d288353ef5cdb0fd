#pragma once

#include "randjit/distributions/fill.hpp"

// The three classic fills. Without a Generator they use the process-wide one, which is safe across
// threads and takes its key from the system unless `seed` was called.

namespace randjit {

/// Restarts the process-wide generator from `Key::from_seed(value)`.
void seed(u64 value);

/// Fills with the process-wide generator's next key.
void fill(const Client& client, const Distribution& distribution, const TensorRef& out,
          const FillOptions& options = {});

void random_uniform(const Client& client, const ParamValue& low, const ParamValue& high,
                    const TensorRef& out);
void random_normal(const Client& client, const ParamValue& mean, const ParamValue& std,
                   const TensorRef& out);
void random_bernoulli(const Client& client, const ParamValue& p, const TensorRef& out);

void random_uniform(const Client& client, Generator& generator, const ParamValue& low,
                    const ParamValue& high, const TensorRef& out);
void random_normal(const Client& client, Generator& generator, const ParamValue& mean,
                   const ParamValue& std, const TensorRef& out);
void random_bernoulli(const Client& client, Generator& generator, const ParamValue& p,
                      const TensorRef& out);

}  // namespace randjit
