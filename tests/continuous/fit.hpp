#pragma once

#include <gtest/gtest.h>

#include "continuous/laws.hpp"
#include "randjit/distributions/family.hpp"

namespace randjit::test {

Distribution distribution_of(const Case& which);

/// A seeded fill on the CPU, widened to f64.
std::vector<f64> draw(const Distribution& distribution, DType dtype, i64 count);

bool in_support(const Law& law, f64 x);

/// Whether the values are in the support and follow the law as rounded to `dtype`: by a chi-square
/// test, and by the count below each of about 50 quantiles that reach into both tails. A right
/// sampler fails about once in 10^5 seeds.
testing::AssertionResult follows(std::span<const f64> values, const Law& law, DType dtype);

}  // namespace randjit::test
