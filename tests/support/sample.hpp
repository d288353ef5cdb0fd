#pragma once

#include <vector>

#include "randjit/distributions/fill.hpp"

namespace randjit::test {

/// A dense fill, as each element's bit pattern.
std::vector<u64> sample_bits(const Client& client, const KeySource& key,
                             const Distribution& distribution, DType dtype, const Dims& shape,
                             const FillOptions& options = {});

/// A dense fill of `count` elements, as doubles.
std::vector<f64> sample_values(const Client& client, const Key& key,
                               const Distribution& distribution, DType dtype, i64 count,
                               const FillOptions& options = {});

/// The elements of a handle, as bit patterns.
std::vector<u64> read_bits(const Client& client, const Handle& handle, DType dtype);

}  // namespace randjit::test
