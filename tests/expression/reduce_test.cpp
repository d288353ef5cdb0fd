// Reductions on every device. tests/python/test_reduce.py has the corners, against NumPy.

#include "randjit/distributions/reduce.hpp"

#include <numeric>

#include "randjit/backends/devices.hpp"
#include "randjit/distributions/expression.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

constexpr Key key{3, 4};

class Reductions : public test::DeviceTest {};
RANDJIT_ON_EVERY_DEVICE(Reductions);

TEST_P(Reductions, AreThoseOfTheSamples) {
  constexpr i64 count = 1111;
  const Distribution distribution = parse_distribution("gamma(1.5)");
  const std::vector<f64> values =
      test::sample_values(client(), key, distribution, DType::f32, count);
  const Samples samples{key, distribution, {count}};
  const auto take = [&](Reduction reduction) {
    return reduce(client(), reduction, samples).at(0).values.at(0).real();
  };
  EXPECT_NEAR(take(Reduction::sum), std::reduce(values.begin(), values.end()), 1e-9);
  EXPECT_EQ(take(Reduction::argmax), std::ranges::max_element(values) - values.begin());
  const auto below = static_cast<u64>(std::ranges::count_if(values, [](f64 x) { return x < 1; }));
  EXPECT_EQ(randjit::count(client(), samples, std::array{0.0, 1.0, 1e9}).at(0),
            (std::vector{below, count - below}));
}

TEST_P(Reductions, FailOnAnInvalidElement) {
  std::vector<f32> spreads(300, 1);
  spreads[270] = -2;
  const Handle memory = client().create_from(spreads);
  const std::array<NamedParam, 1> params{{{"s", TensorRef(memory, DType::f32, {300})}}};
  EXPECT_REJECTS(estimate(client(), key, parse_distribution("normal(0, s)", params), 300),
                 "std is -2", "270");
}

TEST_P(Reductions, ReadTablesOnTheHostAndFillSeveralOutputs) {
  const std::vector<i32> squares{0, 1, 4, 9, 16};
  const std::array<NamedParam, 1> params{{{"v", TensorRef::of(squares)}}};
  const Handle roots = client().empty(100);
  const Handle values = client().empty(800);
  const std::array outs{TensorRef(roots, DType::u8, {100}), TensorRef(values, DType::i64, {100})};
  fill(client(), key, parse_distribution("i = binomial(4, 0.5); i, v[i]", params), outs);
  const std::vector<i64> found = client().read<i64>(values);
  std::vector<i64> expected;
  for (const u8 root : client().read<u8>(roots)) expected.push_back(i64{root} * root);
  EXPECT_EQ(found, expected);
  EXPECT_EQ(std::ranges::max(found), 16);
}

TEST(Reduce, RejectsASumThatNeedsOver64Bits) {
  const Samples samples{key, parse_distribution("bits"), {100}, {DType::u64}};
  EXPECT_REJECTS(reduce(open_device("reference"), Reduction::sum, samples), "does not fit u64");
}

}  // namespace
}  // namespace randjit
