#pragma once

#include <vector>

#include "math/catalogue.hpp"

namespace randjit::test {

/// Zeros, infinities, NaN, the ends of the format, and the points where functions change method.
std::vector<Value> edge_values(DType type);

/// Seeded values: any bit pattern, `busy` evenly, and `busy` scaled towards 0 and towards 1.
std::vector<Value> sampled_values(DType type, Interval busy, int count, u64 seed = 1);

/// Seeded words, half of them with long runs of leading zeros or ones, and the extreme ones.
std::vector<Value> sampled_words(DType type, int count, u64 seed);

inline f64 number(Value value) { return value.scalar().real(); }

}  // namespace randjit::test
