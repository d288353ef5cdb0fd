// The discrete families whose parameters are numbers.

#include <cmath>
#include <map>

#include "discrete/fit.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

using namespace test;
using Params = std::vector<f64>;

constexpr i64 many = 1 << 19;
constexpr f64 nan = std::numeric_limits<f64>::quiet_NaN();

struct Grid {
  CountLaw (*law)(const Params&);
  std::vector<Params> valid;
  std::vector<Params> invalid;
};

// clang-format off
const std::map<std::string, Grid> grids{
    {"integers", {[](const Params& x) { return uniform_law(x[0], x[1]); },
        {{0, 1}, {0, 2}, {-3, 4}, {0, 1000}, {0, 0x3p61}, {-0x1p63, 0x1p63}, {-0x1p63, 0x1p62}, {1e18, 0x1p63}},
        {{3, 3}, {4, 3}, {0.5, 3}, {0, nan}, {0, 1e19}, {-1e19, 0}, {0, -0x1p63}, {0x1p63, 0x1p63}}}},
    {"poisson", {[](const Params& x) { return poisson_law(x[0]); },
        {{0}, {1e-300}, {1e-4}, {0.1}, {4}, {9.999}, {10}, {14.05}, {30.86}, {100}, {1e6}, {1e8}, {1e15}, {9.2e18}},
        {{-1}, {nan}, {1e19}}}},
    {"binomial", {[](const Params& x) { return binomial_law(x[0], x[1]); },
        {{0, 0.3}, {7, 0}, {7, 1}, {1, 0.5}, {19, 0.5}, {20, 0.5}, {100, 0.3}, {100, 0.95}, {1000, 0.9},
         {1e9, 2e-8}, {1e8, 0.3}, {1e15, 1e-17}, {1e15, 1 - 0x1p-45}, {1e15, 0.5}, {9e18, 1e-17}, {9e18, 0.6}},
        {{-1, 0.5}, {2.5, 0.5}, {5, 1.5}, {5, nan}}}},
    {"geometric", {[](const Params& x) { return geometric_law(x[0]); },
        {{1}, {0.9999}, {0.2}, {1e-4}, {4e-9}, {3e-9}, {1e-10}, {1e-17}},
        {{0}, {1.5}, {nan}, {1e-20}}}},
    {"negative_binomial", {[](const Params& x) { return negative_binomial_law(x[0], x[1]); },
        {{3, 1}, {0.05, 0.1}, {0.7, 0.01}, {5, 0.3}, {1e4, 0.999}, {1e12, 0.5}, {1e9, 1 - 0x1p-25}, {1, 1e-15},
         {1e-300, 0.5}, {1e308, 1}, {2.77, 0.1}, {2.79, 0.1}, {1, 0.099}, {25, 0.5}, {25.1, 0.5}, {2e14, 1 - 0x1p-43}},
        {{-1, 0.5}, {1, 0}, {nan, 0.5}, {1e30, 0.5}}}},
    {"hypergeometric", {[](const Params& x) { return hypergeometric_law(x[0], x[1], x[2]); },
        {{0, 0, 0}, {0, 9, 4}, {9, 0, 4}, {5, 7, 12}, {5, 7, 0}, {1, 1, 1}, {19, 20, 19}, {20, 20, 20}, {60, 140, 50},
         {140, 60, 170}, {60, 140, 190}, {3, 1e15, 4e14}, {1e9, 4e18, 1e11}, {1e9, 4e18, 1e10}, {4e18, 3e18, 5e18}},
        {{5, 7, 13}, {-1, 7, 3}, {5, 0.5, 1}}}},
    {"logseries", {[](const Params& x) { return logseries_law(x[0]); },
        {{0}, {1e-300}, {1e-4}, {0.6}, {0.9}, {0.901}, {0.999}, {1 - 1e-9}, {1 - 0x1p-53}},
        {{1}, {-0.1}, {nan}}}},
    {"zipf", {[](const Params& x) { return zipf_law(x[0]); },
        {{1 + 1e-12}, {1.001}, {1.01}, {1.5}, {2}, {4}, {15}, {50}, {1e300}},
        {{1}, {0.5}, {nan}}}},
};
// clang-format on

Distribution with_numbers(const std::string& name, const Params& params) {
  return family(name).bind(std::vector<ParamValue>(params.begin(), params.end()));
}

std::vector<std::string> grid_names() {
  std::vector<std::string> names;
  names.reserve(grids.size());
  for (const auto& [name, grid] : grids) names.push_back(name);
  return names;
}

class Counts : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Families, Counts, testing::ValuesIn(grid_names()), name_from);

TEST_P(Counts, FollowTheirLaws) {
  const Grid& grid = grids.at(GetParam());
  for (const Params& params : grid.valid) {
    SCOPED_TRACE(testing::PrintToString(params));
    const CountLaw law = grid.law(params);
    const auto values = draw_exact(with_numbers(GetParam(), params), DType::i64, {many});
    EXPECT_TRUE(follows(values, law));
    // Where neighbouring values are about equally likely, no bit may be lost to rounding.
    std::vector<Real> low_bytes;
    for (const Real value : values) {
      if (value > 0x1p40) low_bytes.push_back(static_cast<u64>(value) % 256);
    }
    if (low_bytes.size() > 10'000 && law.cdf(law.high - 1000) > 0.5) {
      EXPECT_TRUE(follows(low_bytes, uniform_law(0, 256)));
    }
  }
}

TEST_P(Counts, RefuseBadScalars) {
  for (const Params& params : grids.at(GetParam()).invalid) {
    SCOPED_TRACE(testing::PrintToString(params));
    EXPECT_REJECTS(draw_exact(with_numbers(GetParam(), params), DType::i64, {1}), GetParam(),
                   "must");
  }
}

TEST_P(Counts, RefuseBadElements) {
  const Grid& grid = grids.at(GetParam());
  for (const Params& params : grid.invalid) {
    SCOPED_TRACE(testing::PrintToString(params));
    std::vector<Params> arrays(params.size());
    std::vector<ParamValue> tensors;
    for (std::size_t n = 0; n < params.size(); ++n) {
      arrays[n].assign(100, grid.valid[0][n]);
      arrays[n][61] = params[n];
      tensors.emplace_back(TensorRef::of(arrays[n]));
    }
    EXPECT_REJECTS(draw_exact(family(GetParam()).bind(tensors), DType::i64, {100}), GetParam(),
                   "must", "element 61");
  }
}

TEST_P(Counts, OneTensorMixesRegimes) {
  const std::vector<Params>& cases = grids.at(GetParam()).valid;
  constexpr i64 count = 5000;
  std::vector<Params> arrays(cases[0].size());
  std::vector<ParamValue> tensors;
  for (std::size_t n = 0; n < arrays.size(); ++n) {
    for (i64 at = 0; at < count; ++at) arrays[n].push_back(cases[at % cases.size()][n]);
    tensors.emplace_back(TensorRef::of(arrays[n]));
  }
  const Distribution mixed = family(GetParam()).bind(tensors);
  const auto values = draw_exact(mixed, DType::i64, {count});
  for (std::size_t n = 0; n < cases.size(); ++n) {
    const auto alone = draw_exact(with_numbers(GetParam(), cases[n]), DType::i64, {count});
    EXPECT_EQ(column(values, n, cases.size()), column(alone, n, cases.size()))
        << testing::PrintToString(cases[n]);
  }
  EXPECT_EQ(sample_bits(open_device(), fit_key, mixed, DType::i64, {count}),
            sample_bits(open_device("reference"), fit_key, mixed, DType::i64, {count}));
}

TEST(Fit, NoticesSlightlyWrongSamplers) {
  const auto fits = [](const Distribution& distribution, const CountLaw& law) {
    return follows(draw_exact(distribution, DType::i64, {many}), law);
  };
  EXPECT_FALSE(fits(family("poisson")(4.03), poisson_law(4)));
  EXPECT_FALSE(fits(family("binomial")(10'000, 0.03), poisson_law(300)));
  EXPECT_FALSE(fits(family("zipf")(2.02), zipf_law(2)));
  const auto wrong = [](auto function) {
    return Family({.name = "wrong", .outcome = Outcome::discrete, .sample = sampler(function)})();
  };
  EXPECT_FALSE(
      fits(wrong([](Draws d) { return round_even(fma(d.normal(0), 20, 400)); }), poisson_law(400)));
  EXPECT_FALSE(
      fits(wrong([](Draws d) { return d.bits(0, DType::u16) % 5000; }), uniform_law(0, 5000)));
  // It loses the last 8e-5 of the tail.
  const auto clipped = [](Draws d) { return min(family("poisson").sample(d, Line{4.0}), 13); };
  EXPECT_FALSE(fits(wrong(clipped), poisson_law(4)));
}

TEST(Corners, VariancesSurviveCancellation) {
  const auto variance = [](const Distribution& distribution, Real mean) {
    Real sum = 0;
    for (const Real x : draw_exact(distribution, DType::i64, {many}))
      sum += (x - mean) * (x - mean);
    return static_cast<f64>(sum / many);
  };
  for (const f64 rate : {1e6, 1e8, 1e15}) {
    EXPECT_NEAR(variance(family("poisson")(rate), rate) / rate, 1, 0.01);
  }
  EXPECT_NEAR(variance(family("binomial")(1e9, 2e-8), 20), 20, 0.2);
}

TEST(Corners, ResultsThatTheDtypeCannotHold) {
  EXPECT_REJECTS(draw_exact(family("poisson")(1e10), DType::i32, {1}), "rate", "i32");
  EXPECT_REJECTS(draw_exact(family("integers")(0, 257), DType::u8, {1}), "257", "u8");
  EXPECT_REJECTS(draw_exact(family("integers")(-1, 5), DType::u64, {1}), "low is -1");
  EXPECT_REJECTS(draw_exact(family("integers")(0, 1000), DType::bf16, {1}), "bf16");
  EXPECT_REJECTS(draw_exact(family("rademacher")(), DType::u8, {1}), "u8", "i8");
  EXPECT_REJECTS(draw_exact(family("poisson")(250), DType::u8, {1000}), "a result is 270", "u8");
  // The medians fit, and half of the results do not.
  constexpr f64 near_limit = 0x1p31 - 100;
  for (const Distribution& counts :
       {family("poisson")(near_limit), family("binomial")(2 * near_limit, 0.5),
        family("negative_binomial")(near_limit, 0.5)}) {
    EXPECT_REJECTS(draw_exact(counts, DType::i32, {100}), "a result is 2147", "i32");
  }
  EXPECT_EQ(draw_exact(family("poisson")(180), DType::u8, {1000}),
            draw_exact(family("poisson")(180), DType::i64, {1000}));
  EXPECT_REJECTS(draw_exact(family("geometric")(1e-19), DType::i64, {100}), "a result is");
  EXPECT_REJECTS(draw_exact(family("geometric")(1e-19), DType::u64, {100}), "beyond 2^64");

  auto scaled = draw_exact(family("geometric")(1e-30), DType::f64, {many});
  for (Real& value : scaled) value = std::ceil(value * 1e-24L);
  EXPECT_TRUE(follows(scaled, geometric_law(1e-6)));
}

TEST(Geometric, InvertsAllSixtyFourBitsThoughItGuessesFromHalf) {
  const Family words{{.name = "words", .outcome = Outcome::bits, .sample = sampler([](Draws d) {
                                                                   return join(
                                                                       d.bits(1, DType::u32),
                                                                       d.bits(0, DType::u32));
                                                                 })}};
  const auto drawn = draw_exact(words(), DType::u64, {many});
  for (const f64 p : {0.99999, 0.3, 1e-3, 7e-5, 5e-5, 1e-7}) {
    for (const DType dtype : {DType::i32, DType::f64}) {
      const auto waits = draw_exact(family("geometric")(p), dtype, {many});
      for (i64 n = 0; n < many; ++n) {
        const Real exponential = -std::log((drawn[n] + 0.5L) * 0x1p-64L);
        ASSERT_EQ(waits[n], std::floor(exponential / -std::log1p(-Real(p))) + 1) << p << " " << n;
      }
    }
  }
}

TEST(Integers, CoverWholeAndAwkwardRangesOfEachWidth) {
  const std::vector<std::tuple<DType, f64, f64>> ranges{
      {DType::u64, 0, 0x1p64}, {DType::u64, 0x1p63, 0x7p61},
      {DType::u32, 0, 0x1p32}, {DType::i32, -0x1p31, 0x1p31},
      {DType::i32, 0, 0x3p29}, {DType::u8, 0, 256},
      {DType::f32, -5, 6}};
  for (const auto& [dtype, low, high] : ranges) {
    const auto values = draw_exact(family("integers")(low, high), dtype, {many});
    EXPECT_TRUE(follows(values, uniform_law(low, high))) << low << " to " << high;
  }
  const u64 top = max_bits(DType::u64);
  EXPECT_EQ(draw_exact(family("integers")(top, 0x1p64), DType::u64, {1})[0], Real(top));
  EXPECT_EQ(draw_exact(family("integers")(top / 2, (top / 2) + 1), DType::i64, {1})[0],
            0x1p63L - 1);
}

TEST(Integers, TheExtraBitsRemoveTheBias) {
  // One word times three quarters of its range would give multiples of 3 half of the time.
  for (const auto& [dtype, high] : {std::pair(DType::u32, 0x3p30), std::pair(DType::u64, 0x3p62)}) {
    auto values = draw_exact(family("integers")(0, high), dtype, {many});
    for (Real& value : values) value = static_cast<u64>(value) % 3;
    EXPECT_TRUE(follows(values, uniform_law(0, 3)));
  }
}

TEST(Rademacher, IsAFairSign) {
  for (const DType dtype : {DType::i8, DType::f32}) {
    const auto values = draw_exact(family("rademacher")(), dtype, {many});
    const i64 ones = std::ranges::count(values, 1);
    EXPECT_EQ(ones + std::ranges::count(values, -1), many);
    EXPECT_TRUE(is_plausible(ones, many, 0.5));
  }
}

}  // namespace
}  // namespace randjit
