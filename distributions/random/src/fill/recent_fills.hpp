#pragma once

#include "randjit/distributions/fill.hpp"

namespace randjit::detail {

/// Runs a small fill on the host by the job that this thread prepared for its like, which takes a
/// tenth of the time of lowering it. Returns false, having done nothing, for a fill of another
/// kind.
bool fill_like_recent(const Client& client, const KeySource& key, const Distribution& distribution,
                      const TensorRef& out, const FillOptions& options);

}  // namespace randjit::detail
