// Plans, generators, bad input and users' families.

#include <cmath>
#include <set>
#include <thread>

#include "randjit/backends/devices.hpp"
#include "randjit/distributions/random.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

using test::read_bits;
using test::sample_bits;
constexpr Key key = Key::from_seed(3);
constexpr f64 nan = std::numeric_limits<f64>::quiet_NaN();

class Fill : public test::DeviceTest {
 protected:
  std::vector<u64> normals(const Key& with, f64 mean, i64 count) const {
    return sample_bits(client(), with, family("normal")(mean), DType::f32, {count});
  }
};
RANDJIT_ON_EVERY_DEVICE(Fill);

TEST_P(Fill, NewSizesSeedsScalarsAndWindowsDoNotCompile) {
  const auto first = normals(key, 0, 1000);
  const u64 compiled = compile_count();
  EXPECT_EQ(normals(key, 0, 100), std::vector(first.begin(), first.begin() + 100));
  EXPECT_NE(normals(Key::from_seed(4), 2.5, 1)[0], first[0]);
  EXPECT_EQ(sample_bits(client(), key, family("normal")(), DType::f32, {})[0], first[0]);
  EXPECT_TRUE(sample_bits(client(), key, family("normal")(), DType::f32, {4, 0}).empty());
  EXPECT_EQ(sample_bits(client(), key, family("normal")(), DType::f32, {2, 10},
                        {.window = Window{{100, 10}, {7, 0}}}),
            std::vector(first.begin() + 70, first.begin() + 90));
  EXPECT_EQ(compile_count(), compiled);
}

TEST_P(Fill, PlansGiveTheValuesOfFill) {
  const Handle memory = client().empty(50 * sizeof(f32));
  const TensorRef out(memory, DType::f32, {50});
  const Plan plan = prepare(client(), family("normal")(1), out.spec());
  plan.run(key, out);
  EXPECT_EQ(read_bits(client(), memory, DType::f32), normals(key, 1, 50));

  const std::array<ParamValue, 2> params{Scalar(4), Scalar(1)};
  plan.run(key, params, out, Window{{80}, {30}});
  const auto whole = normals(key, 4, 80);
  EXPECT_EQ(read_bits(client(), memory, DType::f32), std::vector(whole.begin() + 30, whole.end()));
  EXPECT_REJECTS(plan.run(key, std::array<ParamValue, 2>{Scalar(0), Scalar(-1)}, out), "std is -1");
}

TEST_P(Fill, BadInputWritesNothingAndAdvancesNoGenerator) {
  const Handle memory = client().create_from(std::vector<u32>(12, 77));
  const TensorRef out(memory, DType::f32, {3, 4});
  Generator generator(key);
  const auto into = [&](const Distribution& distribution, const TensorRef& target,
                        const FillOptions& options = {}) {
    fill(client(), generator, distribution, target, options);
  };
  const Family& normal = family("normal");
  const Family& uniform = family("uniform");
  EXPECT_REJECTS(family("nromal"), "\"nromal\"", "did you mean normal");
  EXPECT_REJECTS(parse_engine("mt19937"), "\"mt19937\"", "philox4x32_10");
  EXPECT_REJECTS(normal(0, 1, 2), "3 parameters", "mean, std");
  EXPECT_REJECTS(family("gamma")(), "lacks alpha");
  EXPECT_REJECTS(into(normal(0, -1), out), "std is -1", "[0, inf)");
  EXPECT_REJECTS(into(normal(nan), out), "mean is nan");
  EXPECT_REJECTS(into(normal(1e300), out), "mean is 1e+300", "inf in f32");
  EXPECT_REJECTS(into(normal(1e6), TensorRef(memory, DType::f16, {4})), "mean is 1000000", "f16");
  EXPECT_REJECTS(into(uniform(3, 2), out), "low is 3, high is 2", "low must be at most high");
  EXPECT_REJECTS(into(uniform(1.001, 1.002), TensorRef(memory, DType::bf16, {4})), "hold a value");
  EXPECT_REJECTS(into(family("bernoulli")(1.5), out), "p is 1.5", "[0, 1]");
  EXPECT_REJECTS(into(normal(), TensorRef(memory, DType::i32, {4})), "dtype is i32",
                 "f16, bf16, f32, f64");
  EXPECT_REJECTS(into(normal(), out, {.window = Window{{3, 5}, {0, 2}}}), "[3, 5]", "axis 1");
  EXPECT_REJECTS(into(normal(), out, {.window = Window{{1LL << 40, 1LL << 40}, {0, 0}}}),
                 "global_shape", "2^60");
  EXPECT_REJECTS(into(normal(), TensorRef(memory, DType::f32, {3, 4}, {2, 1})), "overlap");
  EXPECT_REJECTS(into(normal(out.box({0, 0}, {1, 4})), out), "mean shares memory");
  EXPECT_REJECTS(into(normal(out.transposed()), out), "mean has shape [4, 3]", "[3, 4]");
  EXPECT_REJECTS(into(normal(), out, {.index = out}), "index has dtype f32");
  EXPECT_EQ(generator.calls(), 0U);
  EXPECT_EQ(client().read<u32>(memory), std::vector<u32>(12, 77));
}

TEST_P(Fill, TheProcessWideGeneratorRestartsFromItsSeed) {
  const Handle memory = client().empty(20 * sizeof(f32));
  const TensorRef out(memory, DType::f32, {20});
  seed(9);
  random_uniform(client(), 0, 1, out);
  random_bernoulli(client(), 0.5, out);
  EXPECT_REJECTS(random_normal(client(), 0, -1, out), "std");
  random_normal(client(), 5, 1, out);
  EXPECT_EQ(read_bits(client(), memory, DType::f32), normals({9, 2}, 5, 20));
}

TEST(ProcessWideGenerator, GivesEachCallOfEachThreadItsOwnKey) {
  constexpr i64 calls = 200;
  std::vector<u64> got(4 * calls);
  seed(11);
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (i64 thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&, thread] {
        for (i64 n = 0; n < calls; ++n) {
          fill(open_device("reference"), family("bits")(),
               TensorRef::of(got).box({thread * calls + n}, {1}));
        }
      });
    }
  }
  std::set<u64> want;
  for (u64 call = 0; call < got.size(); ++call) {
    want.insert(
        sample_bits(open_device("reference"), Key{11, call}, family("bits")(), DType::u64, {})[0]);
  }
  EXPECT_EQ(std::set(got.begin(), got.end()), want);
}

TEST(Families, ThatWouldCorrelateTheirDrawsAreRefused) {
  const auto draw = [](const Family& family) {
    sample_bits(open_device("reference"), key, family(), DType::f32, {4});
  };
  EXPECT_REJECTS(draw({"mixed", {}, [](Draws d) { return d.unit(0) + d.normal(0); }}), "draw 0",
                 "own number");
  const auto attempt = [](Draws d) { return Candidate{d.unit(0), true}; };
  EXPECT_REJECTS(
      draw({"twice",
            {},
            [&](Draws d) { return d.first_accepted(attempt) + d.first_accepted(attempt); }}),
      "two loops", "numbered 0");
}

}  // namespace
}  // namespace randjit
