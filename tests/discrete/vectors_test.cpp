// The laws of the families whose parameters or draws are arrays.

#include <cmath>
#include <numeric>

#include "discrete/fit.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

using namespace test;
using Numbers = std::vector<f64>;

constexpr i64 many = 1 << 18;
constexpr f64 inf = std::numeric_limits<f64>::infinity();

Distribution from_logits(const Numbers& logits) {
  return family("categorical").bind({}, std::array{NamedParam{"logits", TensorRef::of(logits)}});
}

/// Whether `cdf` makes the values uniform.
testing::AssertionResult has_cdf(std::vector<Real> values, FunctionRef<f64(f64)> cdf) {
  for (Real& value : values) value = std::min(std::floor(cdf(value) * 1e6), 1e6 - 1);
  return follows(values, uniform_law(0, 1e6));
}

std::vector<Real> dot_rows(const std::vector<Real>& values, const Numbers& weights) {
  std::vector<Real> sums;
  for (auto row = values.begin(); row != values.end(); row += std::ssize(weights)) {
    sums.push_back(std::inner_product(weights.begin(), weights.end(), row, Real{0}));
  }
  return sums;
}

TEST(Categorical, FollowsItsWeights) {
  Numbers ramp(1000);
  std::iota(ramp.begin(), ramp.end(), 0);
  for (const Numbers& weights : {Numbers{7},
                                 {0, 1},
                                 {3, 1, 0, 4, 2},
                                 {1, 1, 1, 1},
                                 ramp,
                                 {1e308, 1.5e308, 1e305},
                                 {5e-324, 1e-323, 0}}) {
    const auto values =
        draw_exact(family("categorical")(TensorRef::of(weights)), DType::i64, {many});
    EXPECT_TRUE(follows(values, weighted_law(weights))) << weights[0];
    EXPECT_TRUE(std::ranges::all_of(values, [&](Real k) { return weights.at(k) > 0; }));
  }
}

TEST(Categorical, FollowsItsLogits) {
  const auto rare = draw_exact(from_logits({0, -8}), DType::i64, {4 * many});
  EXPECT_TRUE(follows(rare, weighted_law({1, std::exp(-8.0)})));
  const auto large = draw_exact(from_logits({-inf, 1e4, 1e4 - 1, -1e308}), DType::i64, {many});
  EXPECT_TRUE(follows(large, weighted_law({0, 1, std::exp(-1.0), 0})));
  EXPECT_EQ(std::ranges::count(large, 0) + std::ranges::count(large, 3), 0);
}

TEST(Categorical, ReachesAllOfManyClasses) {
  constexpr i64 half = 1 << 23;
  std::vector<u8> weights(2 * half, 1);
  std::fill_n(weights.begin(), half, 2);
  const auto values = draw_exact(family("categorical")(TensorRef::of(weights)), DType::i64, {many});
  const auto cdf = [](Real k) { return (k + 1 + std::min<Real>(k + 1, half)) / (3 * half); };
  EXPECT_TRUE(follows(values, {0, (2 * half) - 1, cdf}));
}

TEST(Multinomial, SumsOfClassesAreBinomial) {
  const Numbers weights{30, 1e-14, 0, 40, 1, 29, 0};
  const Real total = std::accumulate(weights.begin(), weights.end(), Real{0});
  for (const f64 n : {0.0, 1.0, 100.0, 4e18}) {
    const auto values =
        draw_exact(family("multinomial")(n, TensorRef::of(weights)), DType::i64, {many / 4, 7});
    for (const u32 subset : {1, 2, 4, 8, 16, 32, 64, 9, 49, 127}) {
      Numbers chosen;
      Real weight = 0;
      for (std::size_t k = 0; k < weights.size(); ++k) {
        chosen.push_back((subset >> k) & 1);
        weight += chosen[k] * weights[k];
      }
      EXPECT_TRUE(follows(dot_rows(values, chosen), binomial_law(n, weight / total)))
          << n << " trials, subset " << subset;
    }
  }
}

TEST(Multinomial, KeepsARareClassAfterACommonOne) {
  const Numbers weights{1, 1e-18};
  const auto values =
      draw_exact(family("multinomial")(3e18, TensorRef::of(weights)), DType::i64, {many / 4, 2});
  EXPECT_TRUE(follows(column(values, 1, 2), poisson_law(3)));
}

TEST(Multinomial, TakesLogits) {
  const Numbers logits{1000, 992, -HUGE_VAL};
  const std::array<NamedParam, 1> named{{{"logits", TensorRef::of(logits)}}};
  const auto values =
      draw_exact(family("multinomial").bind({Scalar(10'000)}, named), DType::i64, {many / 4, 3});
  EXPECT_TRUE(follows(column(values, 1, 3), binomial_law(10'000, 1 / (1 + std::exp(8.0)))));
  EXPECT_TRUE(follows(column(values, 2, 3), uniform_law(0, 1)));
}

TEST(MultivariateHypergeometric, SumsOfColorsAreHypergeometric) {
  for (const Numbers& colors : {Numbers{30, 1, 0, 40, 29, 0}, {3e15, 2, 0, 9e15, 1e9, 6}}) {
    const f64 total = std::reduce(colors.begin(), colors.end());
    for (const f64 draws : {0.0, 7.0, std::floor(0.4 * total), total - 2}) {
      const auto values =
          draw_exact(family("multivariate_hypergeometric")(TensorRef::of(colors), draws),
                     DType::i64, {many / 8, 6});
      for (const u32 subset : {1, 2, 4, 8, 16, 32, 18, 63}) {
        Numbers chosen;
        Real good = 0;
        for (std::size_t k = 0; k < colors.size(); ++k) {
          chosen.push_back((subset >> k) & 1);
          good += chosen[k] * colors[k];
        }
        const Real all = std::accumulate(colors.begin(), colors.end(), Real{0});
        EXPECT_TRUE(follows(dot_rows(values, chosen), hypergeometric_law(good, all - good, draws)))
            << draws << " draws, subset " << subset;
      }
    }
  }
}

TEST(MultivariateHypergeometric, RefusesWhatNoUrnHolds) {
  const auto draw = [](const Numbers& colors, f64 draws, DType dtype) {
    draw_exact(family("multivariate_hypergeometric")(TensorRef::of(colors), draws), dtype, {3, 2});
  };
  EXPECT_REJECTS(draw({2, 3}, 6, DType::i64), "draws is 6", "sum of colors, 5");
  EXPECT_REJECTS(draw({2, 3.5}, 1, DType::i64), "colors holds 3.5");
  EXPECT_REJECTS(draw({2, -1}, 1, DType::i64), "colors[1] is -1");
  EXPECT_REJECTS(draw({200, 300}, 128, DType::i8), "the dtype must hold");
}

TEST(Dirichlet, SumsOfSharesAreBeta) {
  // With a last alpha of 1, the others' sum has the CDF x^a, and the first over it is independent.
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const Numbers& alpha : {Numbers{0.3, 0, 1}, {2.5, 40, 1}, {0.5, 3, 1}}) {
      const auto values =
          draw_exact(family("dirichlet")(TensorRef::of(alpha)), dtype, {many / 2, 3});
      const f64 a = alpha[0] + alpha[1];
      EXPECT_TRUE(has_cdf(dot_rows(values, {1, 1, 0}), [&](f64 x) { return std::pow(x, a); })) << a;
      const auto firsts = column(values, 0, 3);
      const Real mean = std::accumulate(firsts.begin(), firsts.end(), Real{0}) / firsts.size();
      EXPECT_NEAR(mean / (alpha[0] / (a + 1)), 1, 0.02);
      for (const Real sum : dot_rows(values, {1, 1, 1})) ASSERT_NEAR(sum, 1, 3e-7);
    }
  }
}

TEST(Dirichlet, TinyAlphasDoNotUnderflow) {
  for (const f64 tiny : {1e-3, 1e-30, 1e-42}) {
    const Numbers alpha{tiny, tiny};
    const auto values =
        draw_exact(family("dirichlet")(TensorRef::of(alpha)), DType::f32, {many, 2});
    for (const Real sum : dot_rows(values, {1, 1})) ASSERT_NEAR(sum, 1, 3e-7) << tiny;
    const auto firsts = column(values, 0, 2);
    const auto share = [&](f64 low, f64 high) {
      return std::ranges::count_if(firsts, [&](Real x) { return x > low && x <= high; });
    };
    EXPECT_TRUE(is_plausible(share(0.4, 0.6), many, tiny * std::log(1.5)));
    EXPECT_TRUE(is_plausible(share(0.5, 1), many, 0.5));
  }
}

f64 normal_cdf(f64 z) { return std::erfc(-z / std::sqrt(2.0)) / 2; }

/// B times its transpose, for an uneven B of this many rows and columns.
Numbers covariance(int size, int rank) {
  const auto entry = [](int row, int column) {
    return std::sin(1.0 + (row * (column + 1.7))) * (row + 1);
  };
  Numbers cov(size * size);
  for (int n = 0; n < size * size; ++n) {
    for (int k = 0; k < rank; ++k) cov[n] += entry(n / size, k) * entry(n % size, k);
  }
  return cov;
}

TEST(MultivariateNormal, EveryProjectionIsNormal) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const auto& [size, rank] : {std::pair(1, 1), {3, 3}, {19, 30}, {11, 4}}) {
      const Numbers cov = covariance(size, rank);
      Numbers mean(size);
      std::iota(mean.begin(), mean.end(), -2);
      const auto values = draw_exact(
          family("multivariate_normal")(TensorRef::of(mean), TensorRef::of(cov, {size, size})),
          dtype, {many / 8, size});
      for (int turn = 0; turn < 5; ++turn) {
        Numbers direction(size);
        for (int n = 0; n < size; ++n) direction[n] = std::cos(turn * n * 1.3) / (n + 1);
        f64 variance = 0;
        for (int n = 0; n < size * size; ++n) {
          variance += cov[n] * direction[n / size] * direction[n % size];
        }
        const f64 centre = std::inner_product(mean.begin(), mean.end(), direction.begin(), 0.0);
        EXPECT_TRUE(has_cdf(dot_rows(values, direction),
                            [&](f64 x) { return normal_cdf((x - centre) / std::sqrt(variance)); }))
            << size << " of rank " << rank << ", turn " << turn;
      }
    }
  }
}

TEST(MultivariateNormal, SingularCovariancesKeepTheirConstraints) {
  const Numbers cov{0, 0, 0, 0, 1e-20, 2, 0, 2, 4e20};
  const auto values = draw_exact(family("multivariate_normal")(0, TensorRef::of(cov, {3, 3})),
                                 DType::f64, {100, 3});
  for (std::size_t n = 0; n < values.size(); n += 3) {
    EXPECT_EQ(values[n], 0);
    EXPECT_NEAR(values[n + 2] / values[n + 1], 2e20, 1e6);
  }
  // Rounding to f32 leaves this one slightly indefinite.
  const Numbers exact = covariance(40, 5);
  const std::vector<f32> rounded(exact.begin(), exact.end());
  const auto draw = family("multivariate_normal")(0, TensorRef::of(rounded, {40, 40}));
  EXPECT_TRUE(std::isfinite(draw_exact(draw, DType::f64, {40})[0]));
}

TEST(Permutation, HoldsEachNumberOnce) {
  for (const i64 length : {1, 2, 5, 48, 49, 256, 257, 1000, 65'537}) {
    auto values = draw_exact(family("permutation")(), DType::i64, {3, length});
    for (i64 row = 0; row < 3; ++row) {
      std::sort(values.begin() + (row * length), values.begin() + ((row + 1) * length));
    }
    for (i64 n = 0; n < 3 * length; ++n) ASSERT_EQ(values[n], n % length) << length;
  }
}

bool is_odd(std::span<const Real> row) {
  std::vector<std::size_t> places(row.begin(), row.end());
  bool odd = false;
  for (std::size_t n = 0; n < places.size(); ++n) {
    for (; places[n] != n; odd = !odd) std::swap(places[n], places[places[n]]);
  }
  return odd;
}

TEST(Permutation, IsUniformAtSmallSizes) {
  // The first `watched` numbers of each row name a cell. At length 5 that is the whole permutation.
  for (const auto& [length, watched] :
       {std::pair<i64, int>(5, 4), {16, 2}, {49, 2}, {256, 1}, {300, 1}}) {
    const i64 rows = length < 100 ? 60'000 : 8000;
    const auto values = draw_exact(family("permutation")(), DType::i64, {rows, length});
    i64 cells = 1;
    for (int n = 0; n < watched; ++n) cells *= length - n;
    std::vector<Real> counts(cells);
    i64 odd = 0;
    for (i64 row = 0; row < rows; ++row) {
      const std::span items = std::span(values).subspan(row * length, length);
      i64 cell = 0;
      for (int n = 0; n < watched; ++n) {
        const auto lower =
            std::ranges::count_if(items.first(n), [&](Real x) { return x < items[n]; });
        cell = (cell * (length - n)) + static_cast<i64>(items[n]) - lower;
      }
      ++counts.at(cell);
      odd += is_odd(items) ? 1 : 0;
    }
    EXPECT_TRUE(counts_fit(counts, std::vector<Real>(cells, Real(rows) / cells))) << length;
    EXPECT_TRUE(is_plausible(odd, rows, 0.5)) << length;
  }
}

TEST(Permutation, AWindowOfAHugeShuffleLooksRandom) {
  constexpr i64 length = (i64{3} << 58) + 12'345;
  auto values = draw_exact(family("permutation")(), DType::i64, {many},
                           {.window = Window{{length}, {length - many}}});
  EXPECT_TRUE(follows(values, uniform_law(0, length)));
  std::vector<Real> steps;
  for (i64 n = 1; n < many; ++n)
    steps.push_back(static_cast<u64>(values[n] + length - values[n - 1]) % 64);
  EXPECT_TRUE(follows(steps, uniform_law(0, 64)));
}

}  // namespace
}  // namespace randjit
