#include "discrete/fit.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "randjit/backends/devices.hpp"
#include "support/sample.hpp"

namespace randjit::test {
namespace {

constexpr Real unbounded = 0x1p64L;

CountLaw tabulated(Real low, Real high, Real first, std::vector<Real> masses) {
  std::partial_sum(masses.begin(), masses.end(), masses.begin());
  return {low, high, [first, sums = std::move(masses)](Real k) -> Real {
            if (k < first) return 0;
            return sums[static_cast<std::size_t>(std::min<Real>(k - first, sums.size() - 1))] /
                   sums.back();
          }};
}

/// From the ratios P(k + 1) / P(k). A law too wide to add up has a skewness near 1e-4 or less,
/// which no test here could tell from a normal's.
CountLaw from_ratios(Real low, Real high, Real mean, Real variance,
                     const std::function<Real(Real)>& ratio) {
  const Real deviation = std::sqrt(variance);
  if (deviation > 9e3) {
    return {low, high,
            [=](Real k) { return std::erfc((mean - k - 0.5L) / std::sqrt(2 * variance)) / 2; }};
  }
  if (variance == 0) return {mean, mean, [=](Real k) -> Real { return k >= mean ? 1 : 0; }};
  const Real first = std::max(low, std::floor(mean - (12 * deviation) - 20));
  const Real last = std::min(high, std::ceil(mean + (100 * deviation) + 20));
  std::vector<Real> masses{1};
  while (first + masses.size() <= last) {
    masses.push_back(masses.back() * ratio(first + (masses.size() - 1)));
  }
  return tabulated(low, high, first, std::move(masses));
}

/// The least k whose CDF reaches `level`.
Real quantile(const CountLaw& law, Real level) {
  Real low = law.low;
  Real high = std::min(law.high, unbounded - 1);
  while (low < high) {
    const Real middle = low + std::floor((high - low) / 2);
    if (law.cdf(middle) >= level) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

std::vector<Real> cuts_for(const CountLaw& law) {
  std::vector<Real> cuts;
  for (int n = 1; n < 60; ++n) cuts.push_back(quantile(law, n / 60.0L));
  for (int n = 4; n <= 12; ++n) {
    const Real tail = std::pow(10.0L, -n / 2.0L);
    cuts.insert(cuts.end(), {quantile(law, tail), quantile(law, 1 - tail)});
  }
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  return cuts;
}

}  // namespace

CountLaw uniform_law(Real low, Real high) {
  return {low, high - 1, [=](Real k) { return (k - low + 1) / (high - low); }};
}

CountLaw poisson_law(Real rate) {
  return from_ratios(0, unbounded, rate, rate, [=](Real k) { return rate / (k + 1); });
}

CountLaw binomial_law(Real n, Real p) {
  return from_ratios(0, n, n * p, n * p * (1 - p),
                     [=](Real k) { return (n - k) * p / ((k + 1) * (1 - p)); });
}

CountLaw geometric_law(Real p) {
  return {1, p == 1 ? 1 : unbounded, [=](Real k) { return -std::expm1(k * std::log1p(-p)); }};
}

CountLaw negative_binomial_law(Real n, Real p) {
  if (n == 1) return {0, unbounded, [=](Real k) { return geometric_law(p).cdf(k + 1); }};
  const Real mean = n * (1 - p) / p;
  return from_ratios(0, unbounded, mean, mean / p,
                     [=](Real k) { return (k + n) * (1 - p) / (k + 1); });
}

CountLaw hypergeometric_law(Real good, Real bad, Real draws) {
  const Real total = std::max<Real>(good + bad, 1);
  const Real mean = draws * good / total;
  const Real variance = mean * (bad / total) * (total - draws) / std::max<Real>(total - 1, 1);
  return from_ratios(
      std::max<Real>(0, draws - bad), std::min(good, draws), mean, variance,
      [=](Real k) { return (good - k) * (draws - k) / ((k + 1) * (bad - draws + k + 1)); });
}

CountLaw logseries_law(Real p) {
  if (p < 1e-18) return uniform_law(1, 2);
  constexpr int summed = 2000;
  std::vector<Real> sums{0};
  for (int k = 1; k <= summed; ++k) sums.push_back(sums.back() + (std::pow(p, k) / k));
  // From there on the terms' integral between midpoints is right to 1e-8.
  const auto tail = [=](Real k) { return -std::expint((k + 0.5L) * std::log(p)); };
  const auto sum_to = [=](Real k) {
    if (k <= summed || p < 0.98) return sums[static_cast<std::size_t>(std::min<Real>(k, summed))];
    return sums.back() + tail(summed) - (k * (1 - p) > 100 ? 0 : tail(k));
  };
  return {1, 0x1p63L - 1, [=](Real k) { return sum_to(k) / sum_to(0x1p63L); }};
}

CountLaw zipf_law(Real alpha) {
  constexpr int summed = 1000;
  std::vector<Real> sums{0};
  for (int k = 1; k <= summed; ++k) sums.push_back(sums.back() + std::pow(Real(k), -alpha));
  // From there on the integral between midpoints is right to 1e-7.
  const auto sum_to = [=](Real k) {
    if (k <= summed) return sums[static_cast<std::size_t>(k)];
    const Real growth = std::expm1((1 - alpha) * std::log((k + 0.5L) / (summed + 0.5L)));
    return sums.back() + (std::pow(summed + 0.5L, 1 - alpha) * growth / (1 - alpha));
  };
  return {1, 0x1p53L - 1, [=](Real k) { return sum_to(k) / sum_to(0x1p53L - 1); }};
}

CountLaw weighted_law(const std::vector<f64>& weights) {
  return tabulated(0, weights.size() - 1, 0, {weights.begin(), weights.end()});
}

std::vector<Real> draw_exact(const Distribution& distribution, DType dtype, const Dims& shape,
                             const FillOptions& options) {
  std::vector<Real> values;
  values.reserve(element_count(shape));
  for (const u64 bits : sample_bits(open_device(), fit_key, distribution, dtype, shape, options)) {
    if (dtype == DType::i64 || dtype == DType::u64) {
      values.push_back(dtype == DType::u64 ? Real(bits) : Real(static_cast<i64>(bits)));
    } else {
      values.push_back(Scalar::from_bits(dtype, bits).real());
    }
  }
  return values;
}

std::vector<Real> column(const std::vector<Real>& values, std::size_t first, std::size_t step) {
  std::vector<Real> picked;
  for (std::size_t n = first; n < values.size(); n += step) picked.push_back(values[n]);
  return picked;
}

bool is_plausible(Real hits, Real trials, Real probability) {
  // By Chernoff's bound, a right sampler fails this less than once in three million times.
  const auto part = [](Real seen, Real expected) {
    return seen == 0 ? 0 : seen * std::log(seen / expected);
  };
  return part(hits, trials * probability) + part(trials - hits, trials * (1 - probability)) < 16;
}

testing::AssertionResult counts_fit(std::span<const Real> counts, std::span<const Real> expected) {
  Real statistic = 0;
  int bins = 0;
  for (std::size_t n = 0; n < counts.size(); ++n) {
    if (expected[n] < 20) continue;
    statistic += (counts[n] - expected[n]) * (counts[n] - expected[n]) / expected[n];
    ++bins;
  }
  if (bins == 0) return testing::AssertionFailure() << "there are too few values to judge";
  // Wilson and Hilferty: the cube root is close to normal.
  const Real spread = 2.0L / (9 * bins);
  const Real z = (std::cbrt(statistic / bins) - 1 + spread) / std::sqrt(spread);
  if (z < 4.7) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "chi-square is " << statistic << " on " << bins << " bins";
}

testing::AssertionResult follows(const std::vector<Real>& values, const CountLaw& law) {
  const std::vector<Real> cuts = cuts_for(law);
  std::vector<u32> tally(cuts.size() + 1);
  for (const Real value : values) {
    if (!(value >= law.low && value <= law.high)) {
      return testing::AssertionFailure() << value << " is outside the support";
    }
    ++tally[std::lower_bound(cuts.begin(), cuts.end(), value) - cuts.begin()];
  }
  std::vector<Real> expected;
  Real seen = 0;
  Real level = 0;
  for (std::size_t n = 0; n < tally.size(); ++n) {
    const Real next = n < cuts.size() ? law.cdf(cuts[n]) : 1;
    expected.push_back((next - level) * values.size());
    level = next;
    seen += tally[n];
    if (!is_plausible(seen, values.size(), level)) {
      return testing::AssertionFailure() << seen << " values are at most " << cuts[n] << ", and "
                                         << level * values.size() << " should be";
    }
  }
  return counts_fit(std::vector<Real>(tally.begin(), tally.end()), expected);
}

}  // namespace randjit::test
