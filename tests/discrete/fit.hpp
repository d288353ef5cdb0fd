#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "randjit/distributions/fill.hpp"

namespace randjit::test {

/// Holds every i64 and u64 exactly.
using Real = long double;

/// A law of whole numbers from `low` to `high`.
struct CountLaw {
  Real low;
  Real high;
  /// P(X <= k).
  std::function<Real(Real)> cdf;
};

CountLaw uniform_law(Real low, Real high);
CountLaw poisson_law(Real rate);
CountLaw binomial_law(Real n, Real p);
CountLaw geometric_law(Real p);
CountLaw negative_binomial_law(Real n, Real p);
CountLaw hypergeometric_law(Real good, Real bad, Real draws);
CountLaw zipf_law(Real alpha);
CountLaw logseries_law(Real p);
CountLaw weighted_law(const std::vector<f64>& weights);

inline constexpr Key fit_key = Key::from_seed(2025);

/// A fill on the CPU.
std::vector<Real> draw_exact(const Distribution& distribution, DType dtype, const Dims& shape,
                             const FillOptions& options = {});

/// Every `step`-th value, from `first` on.
std::vector<Real> column(const std::vector<Real>& values, std::size_t first, std::size_t step);

/// Whether an event of this probability could well happen `hits` times in `trials`.
bool is_plausible(Real hits, Real trials, Real probability);

/// Whether counts that were each expected `expected[n]` times pass a chi-square test.
testing::AssertionResult counts_fit(std::span<const Real> counts, std::span<const Real> expected);

/// Whether the values are in the support and follow the law: by a chi-square test, and by the count
/// below each of up to 80 quantiles that reach one in a million in both tails.
testing::AssertionResult follows(const std::vector<Real>& values, const CountLaw& law);

}  // namespace randjit::test
