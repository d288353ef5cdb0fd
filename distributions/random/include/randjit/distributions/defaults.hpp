#pragma once

#include "randjit/distributions/fill.hpp"

// What a new tensor is like when the caller does not say.

namespace randjit {

/// The family's default dtype. Rejects a default of f32 in which the values would run together, as
/// those of `normal(1.7e9, 10)` do. Of an array in host memory it looks at a few dozen elements.
DType default_dtype_for(const Distribution& distribution);
/// One for each result.
std::vector<DType> default_dtypes_for(const Distribution& distribution);

/// The least shape that the parameters, an index and a batch of keys fit.
Dims default_shape_for(const Distribution& distribution, const FillOptions& options = {},
                       const KeySource& key = Key{});

}  // namespace randjit
