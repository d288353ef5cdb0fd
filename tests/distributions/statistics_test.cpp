// Bits, uniform, normal and Bernoulli against closed forms. Bounds are five standard errors.

#include <cmath>
#include <numbers>

#include "randjit/backends/devices.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

using Values = std::vector<f64>;
constexpr i64 million = 1 << 20;

class Statistics : public test::DeviceTest {
 protected:
  Values draw(const Distribution& distribution, DType dtype, i64 count = million,
              Engine engine = Engine::philox4x32_10) const {
    return test::sample_values(client(), Key::from_seed(7), distribution, dtype, count,
                               {.engine = engine});
  }
};
// Every device gives the same bits, so the fastest speaks for all.
INSTANTIATE_TEST_SUITE_P(Devices, Statistics, testing::Values("cpu"), test::name_from);

f64 mean_of(const Values& values, FunctionRef<f64(f64)> of) {
  f64 sum = 0;
  for (const f64 value : values) sum += of(value);
  return sum / static_cast<f64>(values.size());
}

void expect_share(const Values& values, FunctionRef<bool(f64)> holds, f64 want) {
  EXPECT_NEAR(mean_of(values, holds), want,
              5 * std::sqrt(want * (1 - want) / static_cast<f64>(values.size())));
}

/// Kolmogorov and Smirnov's statistic. A true sample exceeds 2.3 once in 20,000.
f64 misfit(Values values, FunctionRef<f64(f64)> cdf) {
  std::ranges::sort(values);
  const auto count = static_cast<f64>(values.size());
  f64 worst = 0;
  for (std::size_t n = 0; n < values.size(); ++n) {
    worst = std::max(worst, std::abs(cdf(values[n]) - (static_cast<f64>(n) + 0.5) / count));
  }
  return worst * std::sqrt(count);
}

f64 normal_cdf(f64 x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

TEST_P(Statistics, UniformsFitAndAreUncorrelatedOnEveryEngine) {
  for (const Engine engine : all_engines()) {
    SCOPED_TRACE(name_of(engine));
    const Values u = draw(family("uniform")(-1, 1), DType::f32, million, engine);
    EXPECT_LT(misfit(u, [](f64 x) { return (x + 1) / 2; }), 2.3);
    // Neighbours in a block, units near each other, and a unit's own next step and tile.
    for (const std::size_t lag : {1, 2, 3, 4, 8, 80, 128, 256, 8192}) {
      f64 sum = 0;
      for (std::size_t n = lag; n < u.size(); ++n) sum += 3 * u[n] * u[n - lag];
      EXPECT_LT(std::abs(sum), 5 * std::sqrt(million)) << "lag " << lag;
    }
    f64 turns = 0;
    for (std::size_t n = 2; n < u.size(); ++n)
      turns += (u[n] > u[n - 1]) != (u[n - 1] > u[n - 2]) ? 1 : 0;
    EXPECT_NEAR(turns, 2.0 * (million - 2) / 3, 5 * std::sqrt(16.0 * million / 90))
        << "runs up and down";
  }
}

TEST_P(Statistics, FirstDrawsOfNeighbouringTausUnitsAreUncorrelated) {
  const Values u = draw(family("uniform")(-1, 1), DType::f32, 4 * million, Engine::taus_lcg);
  for (std::size_t apart = 1; apart < 32; ++apart) {
    f64 sum = 0;
    for (std::size_t tile = 0; tile < u.size(); tile += 8192) {
      for (std::size_t unit = 0; unit < 32; ++unit)
        sum += 3 * u[tile + 4 * unit] * u[tile + 4 * (unit + apart)];
    }
    EXPECT_LT(std::abs(sum), 5 * std::sqrt(512 * 32)) << apart;
  }
}

TEST_P(Statistics, NormalsHaveTheRightShapeMomentsAndPairs) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    Values z = draw(family("normal")(3, 0.5), dtype);
    for (f64& value : z) value = (value - 3) * 2;
    EXPECT_LT(misfit(z, [](f64 x) { return normal_cdf(x); }), 2.3);
    EXPECT_GT(misfit(z, [](f64 x) { return normal_cdf(x * 1.02); }), 2.3)
        << "the test has no power";
    const std::array<f64, 9> moments{1, 0, 1, 0, 3, 0, 15, 0, 105};
    for (std::size_t k = 1; k <= 4; ++k) {
      EXPECT_NEAR(mean_of(z, [&](f64 x) { return std::pow(x, k); }), moments[k],
                  5 * std::sqrt((moments[2 * k] - moments[k] * moments[k]) / million));
    }
    Values angles;
    for (std::size_t n = 0; n < z.size(); n += 2) angles.push_back(std::atan2(z[n], z[n + 1]));
    EXPECT_LT(misfit(angles, [](f64 x) { return 0.5 + x / (2 * std::numbers::pi); }), 2.3);
  }
}

TEST_P(Statistics, HalfPrecisionNormalsAreRoundedSinglesWithFullTails) {
  const Values singles = draw(family("normal")(), DType::f32, 4 * million);
  expect_share(singles, [](f64 x) { return std::abs(x) > 4; }, 2 * normal_cdf(-4));
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const Values halves = draw(family("normal")(), dtype, 4 * million);
    expect_share(halves, [](f64 x) { return std::abs(x) > 3.5; }, 2 * normal_cdf(-3.504));
    const int digits = dtype == DType::f16 ? 11 : 8;
    for (std::size_t n = 0; n < 100'000; ++n) {
      const f64 step = std::ldexp(
          1, std::max(std::ilogb(singles[n]), dtype == DType::f16 ? -14 : -126) + 1 - digits);
      ASSERT_EQ(halves[n], std::nearbyint(singles[n] / step) * step) << n;
    }
  }
}

TEST_P(Statistics, UniformsStayInsideTheirBoundsInEveryDtype) {
  for (const DType dtype : {DType::bf16, DType::f16, DType::f32, DType::f64}) {
    for (const auto& [low, high] :
         {std::pair{100.0, 101.0}, {-101.0, -100.0}, {0.0, 1.0}, {-1.0, 0.0}, {1.001, 1.02}}) {
      const auto [least, most] = std::ranges::minmax(draw(family("uniform")(low, high), dtype));
      EXPECT_GE(least, dtype == DType::f64 ? low : static_cast<f32>(low)) << name_of(dtype);
      EXPECT_LT(most, high) << name_of(dtype);
      EXPECT_LT(least, most);
    }
  }
}

TEST_P(Statistics, UniformsCoverHugeAndTinySpans) {
  for (const auto& [dtype, bound] :
       {std::pair{DType::f32, 3e38}, {DType::f64, 1.7e308}, {DType::f32, 1e-38}}) {
    const f64 edge = bound;
    EXPECT_LT(misfit(draw(family("uniform")(-edge, edge), dtype),
                     [&](f64 x) { return (x / edge + 1) / 2; }),
              2.3);
  }
}

TEST_P(Statistics, BernoulliIsExactForCommonAndRareEvents) {
  const auto is_one = [](f64 x) { return x == 1; };
  for (const f64 p : {0.0, 0.3, 1.0})
    expect_share(draw(family("bernoulli")(p), DType::f16), is_one, p);
  const auto hits = [&](f64 p) {
    std::vector<u8> mask(1 << 24);
    i64 total = 0;
    Generator generator(Key::from_seed(7));
    for (int pass = 0; pass < 16; ++pass) {
      fill(client(), generator, family("bernoulli")(p), TensorRef::of(mask));
      total += std::ranges::count(mask, 1);
    }
    return static_cast<f64>(total);
  };
  // Both are below one step of the first 16 bits.
  EXPECT_NEAR(hits(0x1p-18), 1024, 5 * 32);
  EXPECT_LE(hits(1e-10), 2);
}

TEST_P(Statistics, SuccessiveCallsOfARejectionSamplerAreUncorrelated) {
  Generator generator(Key::from_seed(7));
  const auto next = [&] {
    return test::sample_values(client(), generator.next_key(), family("gamma")(1), DType::f32,
                               million);
  };
  const Values first = next();
  const Values second = next();
  EXPECT_LT(misfit(first, [](f64 x) { return -std::expm1(-x); }), 2.3);
  f64 sum = 0;
  for (std::size_t n = 0; n < first.size(); ++n) sum += (first[n] - 1) * (second[n] - 1);
  EXPECT_LT(std::abs(sum), 5 * std::sqrt(million));
}

TEST_P(Statistics, ThreadsChangeNoBits) {
  for (const Engine engine : {Engine::philox4x32_10, Engine::taus_lcg}) {
    const FillOptions options{.engine = engine, .window = Window{{2000, 5000}, {3, 7}}};
    const auto with = [&](int threads) {
      return test::sample_bits(client().with_threads(threads), Key{}, family("gamma")(1.1),
                               DType::f32, {301, 3001}, options);
    };
    const auto want = with(1);
    for (const int threads : {2, 7}) EXPECT_TRUE(with(threads) == want) << threads;
  }
}

}  // namespace
}  // namespace randjit
