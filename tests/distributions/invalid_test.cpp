// An invalid element fails the call, on every device and in every form of kernel.

#include <cmath>
#include <set>

#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/ir.hpp"
#include "randjit/distributions/expression.hpp"
#include "randjit/distributions/key_batch.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit::test {
namespace {

constexpr Key key = Key::from_seed(3);

class Invalid : public DeviceTest {
 protected:
  /// Ones, but for `bad` at `place`.
  TensorRef ones_with(f32 bad, i64 place, const Dims& shape) {
    std::vector<f32> values(element_count(shape), 1);
    values.at(place) = bad;
    return {kept_.emplace_back(client().create_from(values)), DType::f32, shape};
  }
  TensorRef empty(DType dtype, const Dims& shape) {
    return {kept_.emplace_back(client().empty(element_count(shape) * size_of(dtype))), dtype,
            shape};
  }
  void fill_and_wait(const Distribution& distribution, const TensorRef& out,
                     const FillOptions& options = {}) const {
    fill(client(), key, distribution, out, options);
    client().sync();
  }

 private:
  std::vector<Handle> kept_;
};
RANDJIT_ON_EVERY_DEVICE(Invalid);
INSTANTIATE_TEST_SUITE_P(Forms, Invalid, testing::Values("as:znver3", "qemu:neoverse-n1"),
                         name_from);

TEST_P(Invalid, ElementsAreNamedInEveryLayout) {
  const Distribution normal = family("normal")(0, ones_with(-1.5, 777, {40, 32}));
  const std::string_view message = "normal: std is -1.5; it must be in [0, inf)";
  EXPECT_REJECTS(fill_and_wait(normal, empty(DType::f32, {40, 32})), message, "element 777");
  EXPECT_REJECTS(fill_and_wait(normal, empty(DType::f32, {32, 40}).transposed()), message,
                 "element 777");
  const Handle zero = client().create_from(std::array<i64, 1>{});
  EXPECT_REJECTS(fill_and_wait(normal, empty(DType::f32, {40, 32}),
                               {.index = TensorRef(zero, DType::i64, {})}),
                 message, "element 777");
  // The device goes on working.
  EXPECT_EQ(sample_bits(client(), key, family("normal")(), DType::f32, {9}),
            sample_bits(open_device("reference"), key, family("normal")(), DType::f32, {9}));
}

TEST_P(Invalid, RetriedElementsAreCheckedAndThoseBeyondTheRowAreNot) {
  const TensorRef out = empty(DType::f32, {1001});
  EXPECT_REJECTS(fill_and_wait(family("gamma")(ones_with(NAN, 1000, {1001})), out), "alpha is nan",
                 "element 1000");
  EXPECT_NO_THROW(fill_and_wait(family("weibull")(ones_with(2, 0, {1001})), out));
}

TEST_P(Invalid, AFillInPlaceWritesNothingIfItFails) {
  for (const f32 last : {-2.0F, 2.0F}) {
    const Handle memory = client().create_from(std::vector<f32>{1, 1, 1, 1, 1, 1, 1, 1, last});
    const TensorRef x(memory, DType::f32, {9});
    const Distribution normal = family("normal")(0, x);
    std::vector<u64> want = read_bits(client(), memory, DType::f32);
    if (last < 0) {
      EXPECT_REJECTS(fill_and_wait(normal, x), "std is -2", "element 8");
    } else {
      want = sample_bits(client(), key, normal, DType::f32, {9});
      fill_and_wait(normal, x);
    }
    EXPECT_EQ(read_bits(client(), memory, DType::f32), want);
  }
}

TEST_P(Invalid, AUsersFamilyCanGiveUpOrRefuse) {
  const Family never{
      "never", {}, [](Draws d) {
        return d.first_accepted(
            [](Draws attempt) { return Candidate{attempt.unit(0), attempt.unit(1) < 0}; }, 0, 5);
      }};
  EXPECT_REJECTS(fill_and_wait(never(), empty(DType::f32, {40})), "max_attempts is 5");
  const Family picky{"picky", {finite("x")}, [](Draws d, Value x) {
                       when(x > 2, [&] { d.require(x != 3, "x may not be 3"); });
                       return x;
                     }};
  EXPECT_REJECTS(fill_and_wait(picky(ones_with(3, 17, {40})), empty(DType::f32, {40})),
                 "x may not be 3", "element 17");
  EXPECT_NO_THROW(fill_and_wait(picky(ones_with(4, 17, {40})), empty(DType::f32, {40})));
}

TEST_P(Invalid, IdsOfEverySizeGiveKeysAndDraws) {
  const std::vector<i64> ids{5, -1, (i64{1} << 60) + 5};
  const Handle memory = client().create_from(ids);
  const Handle keys = client().empty(3 * sizeof(Key));
  fold_in_each(client(), key, {memory, DType::i64, {3}}, {keys, DType::u32, {3, 4}});
  EXPECT_EQ(client().read<Key>(keys),
            (std::vector{key.fold_in(5), key.fold_in(~u64{0}), key.fold_in(ids[2])}));

  // By the stream's definition, the top four bits of a position flip those of s.
  const auto bits = [&](const Key& with, const FillOptions& options) {
    return sample_bits(client(), with, family("bits")(), DType::u32, {3}, options);
  };
  const auto by_id = bits(key, {.index = TensorRef(memory, DType::i64, {3})});
  const FillOptions from_5{.window = Window{{8}, {5}}};
  EXPECT_EQ(by_id[0], bits(key, from_5)[0]);
  EXPECT_EQ(by_id[2], bits({key.k, key.s ^ (u64{1} << 60)}, from_5)[0]);
}

TEST(InvalidElements, CostNothingWhereAllParametersAreNumbers) {
  const DeviceProperties& device = open_device("reference").properties();
  for (const Family& each : registered_families()) {
    const std::set<std::string> unbounded{"geometric", "negative_binomial", "logseries"};
    if (unbounded.contains(each.name())) continue;
    if (each.name() == "multivariate_hypergeometric") continue;  // Only its table has the total.
    if (each.name() == "sobol") continue;  // Only a point's position says whether it exists.
    EXPECT_EQ(trace_fill(device, each.example(), each.default_dtype()).messages,
              std::vector<std::string>{})
        << each.name();
  }
  std::vector<f32> x(8);
  const std::array<NamedParam, 2> params{{{"x", TensorRef::of(x)}, {"p", Scalar(0.1)}}};
  EXPECT_TRUE(
      trace_fill(device, parse_distribution("x * bernoulli(1 - p) / (1 - p)", params), DType::f32)
          .messages.empty());
}

TEST(Generators, OfEachOthersKeysDoNotOverlap) {
  Generator parent(key);
  std::vector<Generator> all = parent.spawn(4);
  while (all.size() < 8) all.emplace_back(parent.next_key());
  all.push_back(parent);
  std::set<std::array<u32, 4>> keys;
  for (Generator& each : all) {
    for (int call = 0; call < 100; ++call) keys.insert(each.next_key().words());
  }
  EXPECT_EQ(keys.size(), 900U);
}

}  // namespace
}  // namespace randjit::test
