#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "continuous/fit.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/core/math.hpp"
#include "randjit/distributions/detail/draw_source.hpp"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/suite.hpp"

namespace randjit::test {
namespace {

constexpr std::array floats{DType::f32, DType::f64};
constexpr i64 many = 1 << 20;
constexpr f64 inf = HUGE_VAL;

std::vector<Case> cases_of(const std::string& name, DType dtype) {
  std::vector<Case> cases = cases_for(dtype);
  std::erase_if(cases, [&](const Case& which) { return which.family != name; });
  return cases;
}

std::set<std::string> family_names() {
  std::set<std::string> names;
  for (const Case& which : cases_for(DType::f32)) names.insert(which.family);
  return names;
}

std::vector<f64> draw(const Case& which, DType dtype, i64 count = many) {
  return test::draw(distribution_of(which), dtype, count);
}

testing::AssertionResult fits(const Case& which, DType dtype, i64 count = many) {
  return follows(draw(which, dtype, count), law_of(which, dtype), dtype)
         << " in " << which.to_string() << " as " << name_of(dtype);
}

f64 mean_of(const std::vector<f64>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<f64>(values.size());
}

/// Takes each main-stream draw from a row of given words. Retries get ordinary random words.
class InjectedSource final : public detail::DrawSource {
 public:
  static constexpr int slots = 16;

  InjectedSource(Line words, Value row) : words_(std::move(words)), row_(row) {}

  Value field(const detail::KeyPath& path, u64 plane, DType type) override {
    return word(path, 2 * plane, type);
  }
  NormalWords normal_words(const detail::KeyPath& path, u64 plane, DType type) override {
    return {word(path, 2 * plane, type), word(path, (2 * plane) + 1, type), (row_ & 1) != 0};
  }
  detail::Quad<Value> side_block(const detail::KeyPath& /*path*/, u64 number,
                                 Value serial) override {
    return philox4x32<Value>({cast<u32>(row_), low_half(serial), low_half(number), 0}, {1, 2});
  }

 private:
  Value word(const detail::KeyPath& path, u64 number, DType type) {
    const std::size_t slot = slot_of_.try_emplace({path, number}, slot_of_.size()).first->second;
    return cast(type, words_.at(slot) >> (64 - bits_of(type)));
  }

  Line words_;
  Value row_;
  std::map<std::pair<detail::KeyPath, u64>, std::size_t> slot_of_;
};

/// Results for all-zero words, all-one words, and mixtures of those with the words around 1/2.
std::vector<f64> at_extreme_words(const Case& which, DType dtype) {
  constexpr i64 rows = 128;
  constexpr int slots = InjectedSource::slots;
  constexpr std::array extremes{u64{0}, ~u64{0}, u64{1} << 63, ~u64{0} >> 1};
  std::mt19937 random(1);
  std::vector<u64> words(rows * slots);
  for (i64 n = 0; n < rows * slots; ++n) {
    words[n] = extremes[n < 8 * slots ? n / (2 * slots) : random() % 4];
  }
  const Kernel kernel{"inject", [&](Unit unit, In<u64> in, Out<f64> out) {
                        const Value row = unit.absolute_pos();
                        InjectedSource source(in.load_line(row, slots), row);
                        const detail::Checks unreported;
                        const Line params(which.params.begin(), which.params.end());
                        const Value x = family(which.family).sample(Draws(source, dtype), params);
                        out.store(row, cast<f64>(cast(dtype, x)));
                      }};
  const Client client = open_device("reference");
  const Handle in = client.create_from(words);
  const Handle out = client.empty(rows * sizeof(f64));
  kernel.launch(client, {1, 1, 1}, {rows, 1, 1}, TensorRef(in, DType::u64, {rows * slots}),
                TensorRef(out, DType::f64, {rows}));
  return client.read<f64>(out);
}

/// Millions of draws need the cpu device.
class Continuous : public testing::Test {
 protected:
  void SetUp() override {
    try {
      open_device("cpu");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
      GTEST_SKIP() << error.what();
    }
  }
};

class EachContinuous : public Continuous, public testing::WithParamInterface<std::string> {
 protected:
  static Case ordinary() { return cases_of(GetParam(), DType::f32).front(); }
};
INSTANTIATE_TEST_SUITE_P(Families, EachContinuous, testing::ValuesIn(family_names()), name_from);

TEST_P(EachContinuous, FollowsItsLawAndASlightlyWrongOneDoesNot) {
  for (const DType dtype : floats) {
    for (const Case& which : cases_of(GetParam(), dtype)) EXPECT_TRUE(fits(which, dtype, many / 2));
  }
  EXPECT_TRUE(fits(ordinary(), DType::bf16, many / 4));
  // Enough to weigh tails of 1e-5.
  EXPECT_TRUE(fits(ordinary(), DType::f32, 4 * many));

  Case wrong = ordinary();
  wrong.params.back() *= 1.03;
  EXPECT_FALSE(
      follows(draw(wrong, DType::f32, 4 * many), law_of(ordinary(), DType::f32), DType::f32));
}

TEST_P(EachContinuous, ExtremeWordsStayInTheSupport) {
  for (const DType dtype : floats) {
    for (const Case& which : cases_of(GetParam(), dtype)) {
      const Law law = law_of(which, dtype);
      for (const f64 x : at_extreme_words(which, dtype)) {
        ASSERT_TRUE(in_support(law, x))
            << x << " in " << which.to_string() << " " << name_of(dtype);
      }
    }
  }
  for (const DType dtype : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    const Law law = law_of(ordinary(), dtype);
    for (const f64 x : at_extreme_words(ordinary(), dtype)) {
      ASSERT_TRUE(in_support(law, x)) << x << " in " << name_of(dtype);
      ASSERT_TRUE(std::isfinite(x) || dtype == DType::f16) << name_of(dtype);
    }
  }
}

TEST_P(EachContinuous, OneTensorMixesRegimesAndGivesTheScalarsBits) {
  const std::vector<Case> cases = cases_of(GetParam(), DType::f32);
  const auto count = static_cast<i64>(200 * cases.size());
  const Client client = open_device("cpu");
  std::vector<Handle> columns;
  std::vector<ParamValue> params;
  for (std::size_t param = 0; param < cases[0].params.size(); ++param) {
    std::vector<f64> column(count);
    for (i64 n = 0; n < count; ++n) column[n] = cases[n % cases.size()].params[param];
    columns.push_back(client.create_from(column));
    params.emplace_back(TensorRef(columns.back(), DType::f64, {count}));
  }
  const std::vector<f64> mixed = test::draw(family(GetParam()).bind(params), DType::f32, count);
  for (std::size_t first = 0; first < cases.size(); ++first) {
    const std::vector<f64> alone = draw(cases[first], DType::f32, count);
    for (std::size_t n = first; n < mixed.size(); n += cases.size()) {
      ASSERT_EQ(mixed[n], alone[n]) << cases[first].to_string() << " at " << n;
    }
  }
}

TEST_F(Continuous, TheFitSeesASkippedAcceptanceTestAndAClippedTail) {
  const Family unchecked{"unchecked_gamma", {positive("alpha")}, [](Draws draws, Value alpha) {
                           const Value d = alpha - (1.0 / 3);
                           const Value root = abs(1 + (draws.normal(0) / (3 * sqrt(d))));
                           return d * root * root * root;
                         }};
  EXPECT_FALSE(follows(test::draw(unchecked(2.5), DType::f32, many),
                       law_of({"gamma", {2.5, 1}}, DType::f32), DType::f32));
  const Family clipped{"clipped", {}, [](Draws draws) { return min(draws.exponential(0), 9); }};
  EXPECT_FALSE(follows(test::draw(clipped(), DType::f32, many),
                       law_of({"exponential", {1}}, DType::f32), DType::f32));
}

TEST_F(Continuous, WideTruncationKeepsItsSpreadInBf16) {
  std::vector<f64> values = draw({"truncated_normal", {0, 0.02, -2, 2}}, DType::bf16);
  for (f64& x : values) x *= x;
  EXPECT_NEAR(std::sqrt(mean_of(values)), 0.02, 1e-4);
  EXPECT_LT(std::ranges::max(values), 0.2 * 0.2);
}

TEST_F(Continuous, FarTruncationHasTheRightMeans) {
  for (const DType dtype : floats) {
    EXPECT_NEAR(mean_of(draw({"truncated_normal", {0, 1, 8, 9}}, dtype)), 8.121189, 6e-4);
    EXPECT_NEAR(mean_of(draw({"truncated_normal", {0, 1, 5.5, 1e6}}, dtype)), 5.671410, 8e-4);
    EXPECT_NEAR(mean_of(draw({"truncated_normal", {0, 1, -40, -39}}, dtype)), -39.025607, 1.3e-4);
  }
}

TEST_F(Continuous, TinyShapesNeitherCollapseNorUnderflow) {
  for (const DType dtype : floats) {
    const auto central = std::ranges::count_if(draw({"beta", {1e-3, 1e-3}}, dtype),
                                               [](f64 x) { return x > 0.4 && x < 0.6; });
    EXPECT_NEAR(central, 4.05e-4 * many, 100);
    EXPECT_NEAR(mean_of(draw({"log_gamma", {1e-3}}, dtype)), -1000.576, 5);
  }
  const auto infinite = std::ranges::count_if(draw({"student_t", {0.1}}, DType::f32),
                                              [](f64 x) { return std::isinf(x); });
  EXPECT_NEAR(infinite, 1.2e-4 * many, 56);
}

TEST_F(Continuous, DegenerateParametersGiveAConstant) {
  const std::vector<std::pair<Case, f64>> constants{
      {{"exponential", {0}}, 0},
      {{"gamma", {0.5, 0}}, 0},
      {{"weibull", {1e-3, 0}}, 0},
      {{"cauchy", {3, 0}}, 3},
      {{"lognormal", {0, 0}}, 1},
      {{"truncated_normal", {1, 0, 1, 2}}, 1},
      {{"truncated_normal", {5, 0, 1, 2}}, 2},
      {{"truncated_normal", {0, 1e-30, 0x1p100, inf}}, 0x1p100},
      {{"gamma", {0x1p127, 1}}, 0x1p127},
      {{"beta", {3e38, 3e38}}, 0.5},
      {{"chi_square", {0x1p-149}}, 0x1p-149}};
  for (const auto& [which, value] : constants) {
    EXPECT_EQ(std::ranges::count(draw(which, DType::f32, 1000), value), 1000) << which.to_string();
  }
}

TEST_F(Continuous, RejectsParametersOutOfRangeAndMediansThatOverflow) {
  EXPECT_REJECTS(draw({"gamma", {-1, 1}}, DType::f32), "alpha", "[0, inf)");
  EXPECT_REJECTS(draw({"exponential", {-1}}, DType::f32), "scale", "-1");
  EXPECT_REJECTS(draw({"von_mises", {0, NAN}}, DType::f32), "kappa", "nan");
  EXPECT_REJECTS(draw({"triangular", {0, 2, 1}}, DType::f32), "mode must be in");
  EXPECT_REJECTS(draw({"truncated_normal", {0, 1, 2, 1}}, DType::f32), "low must be at most high");
  EXPECT_REJECTS(draw({"truncated_normal", {0, 1, 100.1, 100.2}}, DType::bf16), "hold a value");
  const std::vector<Case> too_large{
      {"exponential", {1e5}},  {"lognormal", {12, 1}},
      {"gamma", {100, 1000}},  {"gamma", {0.3, 1e6}},
      {"log_gamma", {1e-5}},   {"chi_square", {1e5}},
      {"fisher_f", {5, 0.05}}, {"pareto", {0.05, 1}},
      {"weibull", {2, 1e5}},   {"gumbel", {0, 2e5}},
      {"rayleigh", {6e4}},     {"inverse_gaussian", {1e5, 1e6}},
      {"cauchy", {1e5, 1}},    {"truncated_normal", {0, 1, 1e5, inf}}};
  for (const Case& which : too_large)
    EXPECT_REJECTS(draw(which, DType::f16), which.family, "median");
  EXPECT_REJECTS(draw({"triangular", {0, 1e5, 1e5}}, DType::f16), "high is 100000", "f16");
}

}  // namespace
}  // namespace randjit::test
