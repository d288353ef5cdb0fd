// Windows, indices, batches and bad input for the families whose parameters or draws are arrays.

#include <cmath>
#include <numeric>

#include "cuda/common.hpp"
#include "discrete/fit.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/distributions/event.hpp"
#include "randjit/distributions/expression.hpp"
#include "randjit/distributions/registry.hpp"
#include "randjit/distributions/request.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

using namespace test;
using Bits = std::vector<u64>;
using Numbers = std::vector<f64>;

constexpr f64 inf = std::numeric_limits<f64>::infinity();

Bits bits_of_fill(const Distribution& distribution, const Dims& shape,
                  const FillOptions& options = {}, const KeySource& key = fit_key) {
  return sample_bits(test::host(), key, distribution, distribution.family().default_dtype(), shape,
                     options);
}

/// The box at `start` of a matrix with rows of `length`.
Bits cut(const Bits& whole, i64 length, const Dims& start, const Dims& shape) {
  Bits part;
  for (i64 n = 0; n < element_count(shape); ++n) {
    part.push_back(whole[((start[0] + (n / shape[1])) * length) + start[1] + (n % shape[1])]);
  }
  return part;
}

class Events : public testing::TestWithParam<std::string> {
 protected:
  static constexpr i64 rows = 37;
  const Family& family_ = family(GetParam());
  const Distribution example_ = family_.example();
  const i64 length_ = family_.spec().event->example_length;
  const Bits whole_ = bits_of_fill(example_, {rows, length_});
};
INSTANTIATE_TEST_SUITE_P(Families, Events,
                         testing::Values("categorical", "dirichlet", "multinomial",
                                         "multivariate_normal", "permutation"),
                         name_from);

TEST_P(Events, WindowsCutEitherAxis) {
  for (const auto& [start, shape] : {std::pair<Dims, Dims>({3, 0}, {30, length_}),
                                     {{0, 1}, {rows, 1}},
                                     {{36, length_ - 2}, {1, 2}},
                                     {{2, length_}, {5, 0}},
                                     {{2, 0}, {0, 2}}}) {
    EXPECT_EQ(bits_of_fill(example_, shape, {.window = Window{{rows, length_}, start}}),
              cut(whole_, length_, start, shape))
        << start.to_string();
  }
}

TEST_P(Events, StridesMoveValuesAndSpareTheGaps) {
  const DType dtype = family_.default_dtype();
  const Client client = open_device();
  const Handle memory = client.create_from(std::vector<u8>(40 * length_ * size_of(dtype), 0xA5));
  Bits want = read_bits(client, memory, dtype);
  const i64 last_column = 40 * (length_ - 1);
  fill(client, fit_key, example_, TensorRef(memory, dtype, {rows, length_}, {1, -40}, last_column));
  for (i64 n = 0; n < rows * length_; ++n) {
    want[last_column + (n / length_) - (40 * (n % length_))] = whole_[n];
  }
  EXPECT_EQ(read_bits(client, memory, dtype), want);
}

TEST_P(Events, AnIndexNamesComponents) {
  const std::vector<i64> index{100, 7, 7, 0, 31};
  EXPECT_EQ(bits_of_fill(example_, {5}, {.index = TensorRef::of(index)}),
            (Bits{whole_[100], whole_[7], whole_[7], whole_[0], whole_[31]}));
}

TEST_P(Events, EachKeyOfABatchFillsItsOwnPart) {
  const std::vector<Key> keys = fit_key.split(3);
  const Handle memory = open_device().create_from(keys);
  Bits want;
  for (const Key& key : keys) {
    const Bits part = bits_of_fill(example_, {rows, length_}, {}, key);
    want.insert(want.end(), part.begin(), part.end());
  }
  EXPECT_EQ(bits_of_fill(example_, {3, rows, length_}, {}, TensorRef(memory, DType::u64, {3, 2})),
            want);
}

class Parts : public DeviceTest {
 protected:
  /// Many draws, a few, and ranges of components take different code.
  void expect_parts_of_the_whole(const Distribution& draw, i64 length) const {
    constexpr i64 rows = 70;
    const DType dtype = draw.family().default_dtype();
    std::vector<i64> index(rows * length);
    std::iota(index.begin(), index.end(), 0);
    const Bits by_index = bits_of_fill(draw, {rows * length}, {.index = TensorRef::of(index)});
    for (const auto& [start, shape] : {std::pair<Dims, Dims>({0, 0}, {rows, length}),
                                       {{5, 0}, {3, length}},
                                       {{1, length / 3}, {rows - 1, length - (length / 3)}},
                                       {{0, length / 4}, {rows, (length + 1) / 2}}}) {
      EXPECT_EQ(sample_bits(client(), fit_key, draw, dtype, shape,
                            {.window = Window{{rows, length}, start}}),
                cut(by_index, length, start, shape))
          << "length " << length << ", from " << start.to_string();
    }
  }
};
RANDJIT_ON_EVERY_DEVICE(Parts);

TEST_P(Parts, OfShortPermutationsAgree) {
  for (const i64 length : {2, 8, 13, 48})
    expect_parts_of_the_whole(family("permutation")(length), length);
}

TEST_P(Parts, OfDirichletDrawsAgreeOnBothSidesOfWhatIsKept) {
  for (const i64 length : {7, 8, 9, 13}) {
    Numbers alpha(length);
    std::iota(alpha.begin(), alpha.end(), 0.5);
    expect_parts_of_the_whole(family("dirichlet")(TensorRef::of(alpha)), length);
  }
}

TEST_P(Parts, OfMultivariateNormalsAgreeAcrossLines) {
  for (const i64 length : {4, 6, 13}) {
    Numbers cov(length * length, 1);
    for (i64 n = 0; n < length; ++n) cov[n * (length + 1)] = 2;
    expect_parts_of_the_whole(
        family("multivariate_normal")(1, TensorRef::of(cov, {length, length})), length);
  }
}

class Tables : public DeviceTest {};
RANDJIT_ON_EVERY_DEVICE(Tables);

TEST_P(Tables, RowsOnTheDeviceBroadcastAndAreChecked) {
  // Column-major, so the rows are {1, 2, 5}, {4, 0, 1}, {1, -1, 1} and {0, 0, 0}.
  const Handle memory = client().create_from(std::vector<f32>{1, 4, 1, 0, 2, 0, -1, 0, 5, 1, 1, 0});
  const TensorRef rows = TensorRef(memory, DType::f32, {3, 4}).transposed();
  const Family& categorical = family("categorical");
  const Bits got =
      sample_bits(client(), fit_key, categorical(rows.box({0, 0}, {2, 3})), DType::i64, {40, 2});
  const Numbers first{1, 2, 5};
  const Numbers second{4, 0, 1};
  const Bits by_first = bits_of_fill(categorical(TensorRef::of(first)), {80});
  const Bits by_second = bits_of_fill(categorical(TensorRef::of(second)), {80});
  Bits want;
  for (std::size_t n = 0; n < 80; n += 2) want.insert(want.end(), {by_first[n], by_second[n + 1]});
  EXPECT_EQ(got, want);
  EXPECT_REJECTS(sample_bits(client(), fit_key, categorical(rows), DType::i64, {20, 4}),
                 "weights[2, 1] is -1");
}

TEST_P(Tables, APlanFollowsAVectorOnTheHostUnlessFrozen) {
  Numbers logits{0, -1, 2};
  const Distribution draw =
      family("categorical").bind({}, std::array{NamedParam{"logits", TensorRef::of(logits)}});
  const Bits before = bits_of_fill(draw, {80});
  const Handle memory = client().empty(80 * sizeof(i64));
  const TensorRef out(memory, DType::i64, {80});
  const Plan plan = prepare(client(), draw, out.spec());
  logits[0] = 5;
  plan.frozen().run(fit_key, out);
  EXPECT_EQ(client().read<u64>(memory), before);
  plan.run(fit_key, out);
  EXPECT_EQ(client().read<u64>(memory), bits_of_fill(draw, {80}));
  EXPECT_NE(client().read<u64>(memory), before);
}

TEST(EventParams, EachDrawHasItsOwn) {
  std::vector<i64> trials{5, 1000};
  const Numbers weights{1, 1, 0, 1};
  const auto draw =
      family("multinomial")(TensorRef::of(trials, {2, 1}), TensorRef::of(weights, {2, 2}));
  const auto counts = draw_exact(draw, DType::i64, {2, 2});
  EXPECT_EQ(counts, (std::vector<Real>{counts[0], 5 - counts[0], 0, 1000}));
  trials[1] = -1;
  EXPECT_REJECTS(draw_exact(draw, DType::i64, {2, 2}), "n is -1", "at [1, 0]");

  const auto after_a_sound_one = [](const Numbers& second) {
    Numbers cov{1, 0.5, 0.5, 1};
    cov.insert(cov.end(), second.begin(), second.end());
    draw_exact(family("multivariate_normal")(0, TensorRef::of(cov, {2, 2, 2})), DType::f32, {2, 2});
  };
  EXPECT_REJECTS(after_a_sound_one({1, 0.5, 0.4, 1}), "cov[1]", "symmetric");
  EXPECT_REJECTS(after_a_sound_one({1, 1.01, 1.01, 1}), "cov[1]", "semidefinite");
  EXPECT_REJECTS(after_a_sound_one({-1, 0, 0, 1}), "cov[1]", "negative");
  EXPECT_REJECTS(after_a_sound_one({0, 1, 1, 0}), "cov[1]", "semidefinite");
  EXPECT_REJECTS(after_a_sound_one({1, 0, 0, inf}), "cov[1, 1, 1] is inf");
}

TEST(EventParams, AMeanMatchesTheWindowOrTheWholeDraw) {
  Numbers cov(100, 0.5);
  for (std::size_t n = 0; n < 10; ++n) cov[11 * n] = 2;
  Numbers mean(10);
  std::iota(mean.begin(), mean.end(), 100);
  const auto draw = [&](const TensorRef& means) {
    return family("multivariate_normal")(means, TensorRef::of(cov, {10, 10}));
  };
  const Bits want = cut(bits_of_fill(draw(TensorRef::of(mean)), {20, 10}), 10, {0, 6}, {20, 3});
  const FillOptions options{.window = Window{{20, 10}, {0, 6}}};
  EXPECT_EQ(bits_of_fill(draw(TensorRef::of(mean)), {20, 3}, options), want);
  EXPECT_EQ(bits_of_fill(draw(TensorRef::of(mean).box({6}, {3})), {20, 3}, options), want);
}

TEST(EventParams, BadOnesAreNamed) {
  const Numbers six(6, 1);
  const TensorRef vector = TensorRef::of(six);
  const auto attempt = [](const Distribution& draw, const Dims& shape) {
    bits_of_fill(draw, shape);
  };
  EXPECT_REJECTS(attempt(family("categorical")(), {4}), "weights, logits", "exactly one");
  EXPECT_REJECTS(attempt(family("categorical")(vector, vector), {4}), "got 2", "exactly one");
  EXPECT_REJECTS(attempt(family("categorical")(vector.box({0}, {0})), {4}), "weights", "from 1");
  EXPECT_REJECTS(attempt(family("categorical")(TensorRef::of(six, {2, 3})), {5}), "weights");
  EXPECT_REJECTS(attempt(family("dirichlet")(0.5), {4}), "alpha is 0.5", "array");
  EXPECT_REJECTS(attempt(family("dirichlet")(vector), {4, 5}), "[4, 5]", "must be 6");
  EXPECT_REJECTS(attempt(family("multinomial")(vector, vector), {6, 6}), "n has shape [6]");
  EXPECT_REJECTS(attempt(family("multivariate_normal")(0, TensorRef::of(six, {2, 3})), {3}), "cov",
                 "[2, 3]");
  EXPECT_REJECTS(attempt(family("permutation")(), {}), "last axis");
  EXPECT_REJECTS(attempt(family("permutation")(9), {8}), "must be 9");
  EXPECT_REJECTS(draw_exact(family("permutation")(), DType::u8, {257}), "u8", "256");
  EXPECT_REJECTS(attempt(parse_distribution("1 + permutation(5)"), {5}), "permutation");
}

TEST(EventParams, ComeFromRequestsAndFromLists) {
  const Numbers cov{2, 1, 1, 3};
  const Numbers mean{1, -1};
  const Bits whole =
      bits_of_fill(family("multivariate_normal")(TensorRef::of(mean), TensorRef::of(cov, {2, 2})),
                   {9, 2}, {}, Key::from_seed(7));
  const RequestedTensor tensor(Request::from_json(R"({
    "distribution": "multivariate_normal", "params": {"mean": [1, -1], "cov": [[2, 1], [1, 3]]},
    "shape": [6, 1], "global_shape": [9, 2], "start": [2, 1], "seed": 7})"));
  const Handle memory = open_device().empty(4 * sizeof(f32));
  tensor.fill(open_device(), TensorRef(memory, DType::f32, {4, 1}), {1, 0});
  EXPECT_EQ(read_bits(open_device(), memory, DType::f32), cut(whole, 2, {3, 1}, {4, 1}));

  const auto listed = parse_distribution("multivariate_normal([1, -1], cov=[[2, 1], [1, 3]])");
  EXPECT_EQ(bits_of_fill(listed, {9, 2}, {}, Key::from_seed(7)), whole);
  EXPECT_EQ(bits_of_fill(parse_distribution("categorical(logits=[-inf, 0])"), {3}), Bits(3, 1));
  EXPECT_REJECTS(parse_distribution("dirichlet([[1, 2], [3]])"), "list of 2");
}

}  // namespace
}  // namespace randjit
