// Samplers fed with chosen words.

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/blocks.hpp"
#include "randjit/distributions/detail/draw_source.hpp"
#include "randjit/distributions/event.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit {
namespace {

using detail::KeyPath;

/// Gives first attempts two u64 words by turns. Retries get ordinary ones.
class ChosenWords : public detail::DrawSource {
 public:
  ChosenWords(Value even, Value odd) : words_{even, odd} {}

  Value field(const KeyPath& /*path*/, u64 plane, DType type) override {
    return cast(type, words_[plane % 2]);
  }
  NormalWords normal_words(const KeyPath& /*path*/, u64 /*plane*/, DType word) override {
    return {cast(word, words_[0]), cast(word, words_[1]), false};
  }
  detail::Quad<Value> side_block(const KeyPath& /*path*/, u64 number, Value serial) override {
    auto block = philox4x32<Value>({low_half(serial), high_half(serial), number % 99, 0}, {1, 2});
    for (std::size_t n = 0; n < 4; ++n) {
      block[n] = select(is_chosen(serial), low_half(words_[n / 2]), block[n]);
    }
    return block;
  }

 protected:
  virtual Value is_chosen(Value /*serial*/) const { return false; }

 private:
  std::array<Value, 2> words_;
};

/// All zeros or all ones, by a bit of the unit's position.
Value extreme(Unit unit, int bit) { return 0 - ((unit.absolute_pos() >> bit) & 1); }

Line load_all(const Input& params, std::size_t count) {
  Line values;
  while (values.size() < count) values.push_back(params.load(values.size()));
  return values;
}

TEST(ExtremeWords, CountsStayWhereTheyAreLikelyEnough) {
  struct Case {
    std::string name;
    std::vector<f64> params;
    f64 least;
    f64 most;
  };
  const std::vector<Case> cases{{"integers", {-7, 1000}, -7, 999},
                                {"rademacher", {}, -1, 1},
                                {"poisson", {0}, 0, 0},
                                {"poisson", {1e-10}, 0, 1},
                                {"poisson", {9.9}, 0, 50},
                                {"poisson", {1e15}, 1e15 - 3e8, 1e15 + 3e8},
                                {"binomial", {3, 0.4}, 0, 3},
                                {"binomial", {3, 1}, 3, 3},
                                {"binomial", {20, 0.5}, 0, 20},
                                {"geometric", {1}, 1, 1},
                                {"geometric", {0.5}, 1, 66},
                                {"geometric", {1e-12}, 1, 46e12},
                                {"negative_binomial", {0.5, 0.5}, 0, 60},
                                {"negative_binomial", {2.77, 0.1}, 0, 500},
                                {"negative_binomial", {0.5, 0.05}, 0, 4000},
                                {"hypergeometric", {3, 4, 6}, 2, 3},
                                {"hypergeometric", {0, 9, 4}, 0, 0},
                                {"hypergeometric", {20, 20, 20}, 0, 20},
                                {"zipf", {1.001}, 1, 0x1p53 - 1},
                                {"zipf", {50}, 1, 3}};
  for (const Case& each : cases) {
    const Kernel kernel{"extreme", [&](Unit unit, In<f64> params, Out<f64> out) {
                          ChosenWords source(extreme(unit, 0), extreme(unit, 1));
                          const detail::Checks unreported;
                          const Value value = family(each.name).sample(
                              Draws(source, DType::i64), load_all(params, each.params.size()));
                          out.store(unit.absolute_pos(), cast<f64>(value));
                        }};
    std::vector<f64> values(4, std::nan(""));
    kernel.launch(open_device("reference"), {1}, {4}, TensorRef::of(each.params),
                  TensorRef::of(values));
    for (const f64 value : values) {
      EXPECT_TRUE(value >= each.least && value <= each.most) << each.name << " gave " << value;
    }
  }
}

/// Also gives the chosen words to each pass of a sampler's own loop.
class ChosenPasses final : public ChosenWords {
  using ChosenWords::ChosenWords;
  Value is_chosen(Value serial) const override { return serial < 0x10000 || serial % 0x10000 == 0; }
};

/// A whole draw of a family's example, written to this unit's row.
class ExampleEvent final : public Event {
 public:
  ExampleEvent(const FamilySpec& spec, Input table, Output out)
      : spec_(spec), table_(std::move(table)), out_(std::move(out)) {}

  Value length() const override { return constant(DType::u64, spec_.event->example_length); }
  Value begin() const override { return constant(DType::u64, 0); }
  Value end() const override { return length(); }
  Value table(Value index) const override { return table_.load(cast<u64>(index)); }
  Value param(std::size_t number, Value /*component*/) const override {
    return constant(spec_.params[number].type_for(DType::f64), spec_.params[number].example);
  }
  u32 room_for_notes() const override { return 0; }
  void note(Value /*index*/, Value /*value*/) override { ADD_FAILURE() << "there is no room"; }
  Value noted(Value index) override {
    ADD_FAILURE() << "there is no room";
    return index;
  }
  void put(Value component, Value value) override {
    when(cast<u64>(component) < length(), [&] {
      out_.store((Unit().absolute_pos() * length()) + cast<u64>(component), cast<f64>(value));
    });
  }

 private:
  const FamilySpec& spec_;
  Input table_;
  Output out_;
};

/// One draw of the example for each pair of extreme words.
std::vector<std::vector<f64>> extreme_draws(const std::string& name) {
  const FamilySpec& spec = family(name).spec();
  const EventSpec& event = *spec.event;
  const std::size_t length = event.example_length;
  std::vector<u64> table;
  for (const Param& param : spec.params) {
    if (param.example_array.empty()) continue;
    table.resize(event.table.size(length));
    event.table.fill({param.example_array, length, DType::f64, DType::f64}, table);
  }
  const Kernel kernel{"extreme", [&](Unit unit, Input entries, Output out) {
                        ChosenPasses source(extreme(unit, 0), extreme(unit, 1));
                        ExampleEvent target(spec, entries, out);
                        event.sample(Draws(source, DType::f64), target);
                      }};
  std::vector<f64> values(4 * length, std::nan(""));
  const auto entries =
      TensorSpec::dense(event.table.type.value_or(DType::f64), {std::ssize(table)});
  kernel.launch(open_device("reference"), {1}, {4}, TensorRef(table.data(), entries),
                TensorRef::of(values));
  std::vector<std::vector<f64>> rows;
  for (auto row = values.begin(); row != values.end(); row += length) {
    rows.emplace_back(row, row + length);
  }
  return rows;
}

TEST(ExtremeWords, VectorsStayInTheirSupport) {
  for (const auto& row : extreme_draws("categorical")) {
    EXPECT_TRUE(row[0] == 0 || row[0] == 1 || row[0] == 3 || row[0] == 4) << row[0];
  }
  for (const auto& [name, total] : {std::pair("dirichlet", 1), std::pair("multinomial", 100)}) {
    for (const auto& row : extreme_draws(name)) {
      EXPECT_GE(std::ranges::min(row), 0) << name;
      EXPECT_NEAR(std::accumulate(row.begin(), row.end(), 0.0), total, 1e-12) << name;
    }
  }
  for (const auto& row : extreme_draws("multivariate_normal")) {
    for (const f64 value : row) EXPECT_LT(std::abs(value), 30);
  }
  for (const auto& row : extreme_draws("permutation")) {
    EXPECT_TRUE(row[0] >= 0 && row[0] < 100) << row[0];
  }
}

/// Makes one attempt, and notes whether that was not enough.
class OneAttempt final : public ChosenWords {
 public:
  using ChosenWords::ChosenWords;
  bool defer(Value condition, bool /*rare*/) override {
    failed = failed || condition;
    return true;
  }
  Var failed{false};
};

/// Rejection is exact only if the hat is nowhere below the law. Then no proposal can be accepted
/// with the highest coin, while a good hat accepts some with a coin of 0.85.
TEST(Rejection, TheHatLiesAboveEveryLaw) {
  constexpr u32 proposals = 1 << 13;
  std::mt19937_64 random(1);
  const auto unit_real = [&] { return static_cast<f64>(random() >> 11) * 0x1p-53; };
  for (const std::string name : {"poisson", "binomial", "hypergeometric"}) {
    const Family& each = family(name);
    const Kernel kernel{"attempt", [&](Unit unit, In<f64> params, Val<u64> coin, Out<u8> out) {
                          OneAttempt source((unit.absolute_pos() << 51) | (u64{1} << 50), coin);
                          each.sample(Draws(source, DType::i64),
                                      load_all(params, each.spec().params.size()));
                          out.store(unit.absolute_pos(), cast<u8>(!source.failed));
                        }};
    const auto accepted = [&](const std::vector<f64>& params, u64 coin) {
      std::vector<u8> flags(proposals);
      kernel.launch(open_device(), {proposals / 64}, {64}, TensorRef::of(params), coin,
                    TensorRef::of(flags));
      return std::ranges::count(flags, 1);
    };
    for (int n = 0; n < 600; ++n) {
      const f64 mean = 10 * std::exp(std::pow(unit_real(), 4) * 30);
      const f64 p = 0.5 * std::sqrt(unit_real() + 1e-3);
      const f64 trials = std::ceil(mean / p) + 1;
      const f64 total = std::ceil(trials / (0.5 * std::sqrt(unit_real() + 1e-3)));
      const f64 good = std::ceil(total * p);
      std::vector<f64> params{mean};
      if (name == "binomial") params = {trials, p};
      if (name == "hypergeometric") params = {good, total - good, trials};
      ASSERT_EQ(accepted(params, 0xFFFFFFFF), 0) << name << testing::PrintToString(params);
      ASSERT_GT(accepted(params, 0xD9999999), 0) << name << testing::PrintToString(params);
    }
  }
}

}  // namespace
}  // namespace randjit
