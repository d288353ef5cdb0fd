#include <gtest/gtest.h>

#include <thread>

#include "randjit/backends/devices.hpp"
#include "randjit/c/randjit.h"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit {
namespace {

constexpr randjit_key key{42, 7};
constexpr DLDataType float32{kDLFloat, 32, 1};

class CInterface : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(randjit_device_open("reference", &device), RANDJIT_OK);
    ASSERT_EQ(randjit_distribution_create("normal", nullptr, 0, &normal), RANDJIT_OK);
  }
  void TearDown() override {
    randjit_device_destroy(device);
    randjit_distribution_destroy(normal);
  }

  static std::vector<f32> in_cpp(const Distribution& distribution,
                                 const FillOptions& options = {}) {
    std::vector<f32> expected(6);
    fill(open_device("reference"), Key{key.k, key.s}, distribution, TensorRef::of(expected, {2, 3}),
         options);
    return expected;
  }

  void expect_refused(randjit_status status, const std::string& part) const {
    EXPECT_EQ(status, RANDJIT_INVALID_ARGUMENT) << part;
    EXPECT_NE(std::string(randjit_last_error()).find(part), std::string::npos)
        << randjit_last_error();
    EXPECT_EQ(values, std::vector<f32>(6));
  }

  randjit_device* device = nullptr;
  randjit_distribution* normal = nullptr;
  std::vector<f32> values = std::vector<f32>(6);
  std::array<i64, 2> shape{2, 3};
  DLTensor out{values.data(), {kDLCPU, 0}, 2, float32, shape.data(), nullptr, 0};
};

TEST_F(CInterface, KeysAreThoseOfCpp) {
  const Key parent{key.k, key.s};
  const auto from_c = [](randjit_key child) { return Key{child.k, child.s}; };
  std::array<randjit_key, 3> children{};
  ASSERT_EQ(randjit_key_split(key, 3, children.data()), RANDJIT_OK);
  EXPECT_EQ(from_c(children[2]), parent.split(3)[2]);
  EXPECT_EQ(from_c(randjit_key_fold_in(key, 5)), parent.fold_in(5));
  ASSERT_EQ(randjit_key_fold_in_name(key, "layer.0", 5, children.data()), RANDJIT_OK);
  EXPECT_EQ(from_c(children[0]), parent.fold_in("layer"));
}

TEST_F(CInterface, ReducesCountsAndEstimates) {
  const std::vector<f32> samples = in_cpp(family("normal")());
  const i64 axis = 1;
  std::array<randjit_param, 2> places{};
  expect_refused(
      randjit_reduce(device, "argmax", normal, key, &out, &axis, nullptr, places.data(), 1),
      "room for 2");
  ASSERT_EQ(randjit_reduce(device, "argmax", normal, key, &out, &axis, nullptr, places.data(), 2),
            RANDJIT_OK);
  EXPECT_EQ(places[1].kind, RANDJIT_PARAM_SIGNED);
  EXPECT_EQ(places[1].value.signed_integer,
            std::max_element(samples.begin() + 3, samples.end()) - (samples.begin() + 3));

  const std::array edges{0.0, 9.0};
  u64 positive = 0;
  ASSERT_EQ(randjit_count(device, normal, key, &out, edges.data(), 2, nullptr, &positive, 1),
            RANDJIT_OK);
  EXPECT_EQ(static_cast<i64>(positive),
            std::ranges::count_if(samples, [](f32 x) { return x >= 0; }));

  randjit_mean mean{};
  ASSERT_EQ(randjit_estimate(device, normal, key, 2500, 0, nullptr, &mean, 1), RANDJIT_OK);
  EXPECT_NEAR(mean.sem, 0.02, 0.001);
  EXPECT_NEAR(mean.mean, 0, 4 * mean.sem);
}

TEST_F(CInterface, FillsSeveralResults) {
  randjit_distribution* pair = nullptr;
  ASSERT_EQ(randjit_distribution_create("x = normal(); x, -x", nullptr, 0, &pair), RANDJIT_OK);
  std::vector<f32> negated(6);
  std::array outs{out, out};
  outs[1].data = negated.data();
  EXPECT_EQ(randjit_fill_results(device, pair, key, outs.data(), 2, nullptr, nullptr), RANDJIT_OK);
  randjit_distribution_destroy(pair);
  EXPECT_EQ(values, in_cpp(family("normal")()));
  EXPECT_EQ(negated[5], -values[5]);
}

TEST_F(CInterface, HonoursStridesAndByteOffsets) {
  std::array<i64, 2> backwards{-3, -1};
  out.strides = backwards.data();
  out.byte_offset = 5 * sizeof(f32);
  ASSERT_EQ(randjit_fill(device, normal, key, &out, nullptr, nullptr), RANDJIT_OK);
  std::ranges::reverse(values);
  EXPECT_EQ(values, in_cpp(family("normal")()));
}

TEST_F(CInterface, PassesEachKindOfParameter) {
  std::vector<f32> means{1, 2, 3};
  const DLTensor tensor{means.data(), {kDLCPU, 0}, 1, float32, &shape[1], nullptr, 0};
  const std::array<randjit_param, 4> params{{
      {"m", RANDJIT_PARAM_TENSOR, {.tensor = &tensor}},
      {"a", RANDJIT_PARAM_REAL, {.real = 0.5}},
      {"b", RANDJIT_PARAM_SIGNED, {.signed_integer = -2}},
      {"c", RANDJIT_PARAM_UNSIGNED, {.unsigned_integer = 4}},
  }};
  randjit_distribution* expression = nullptr;
  ASSERT_EQ(randjit_distribution_create("normal(m, a + b + c)", params.data(), 4, &expression),
            RANDJIT_OK);
  EXPECT_EQ(randjit_fill(device, expression, key, &out, nullptr, nullptr), RANDJIT_OK);
  randjit_distribution_destroy(expression);
  EXPECT_EQ(values, in_cpp(family("normal")(TensorRef::of(means), 2.5)));
}

TEST_F(CInterface, APlanKeepsItsOptionsAndOutlivesItsParts) {
  const std::array<i64, 2> global{9, 9};
  const std::array<i64, 2> start{4, 5};
  const randjit_options options{sizeof options, "threefry2x32_20", 1,
                                global.data(),  start.data(),      nullptr};
  DLTensor like = out;
  like.data = nullptr;
  randjit_plan* plan = nullptr;
  ASSERT_EQ(randjit_plan_create(device, normal, &like, &options, &plan), RANDJIT_OK);
  randjit_device_destroy(std::exchange(device, nullptr));
  randjit_distribution_destroy(std::exchange(normal, nullptr));
  const u64 compiled = randjit_compile_count();
  EXPECT_EQ(randjit_plan_run(plan, key, &out, nullptr), RANDJIT_OK);
  EXPECT_EQ(randjit_compile_count(), compiled);
  randjit_plan_destroy(plan);
  EXPECT_EQ(values, in_cpp(family("normal")(),
                           {.engine = Engine::threefry2x32_20, .window = Window{{9, 9}, {4, 5}}}));
}

TEST_F(CInterface, ReadsKeysAndPositionsFromTensors) {
  randjit_key stored = key;
  const DLTensor keys{&stored, {kDLCPU, 0}, 1, {kDLUInt, 64, 1}, shape.data(), nullptr, 0};
  std::vector<i32> positions{9, 100, 9};
  const DLTensor index{positions.data(), {kDLCPU, 0}, 1, {kDLInt, 32, 1}, &shape[1], nullptr, 0};
  const randjit_options options{sizeof options, nullptr, 0, nullptr, nullptr, &index};
  ASSERT_EQ(randjit_fill_with_keys(device, normal, &keys, &out, &options, nullptr), RANDJIT_OK);
  EXPECT_EQ(randjit_device_sync(device, nullptr), RANDJIT_OK);
  EXPECT_EQ(values, in_cpp(family("normal")(), {.index = TensorRef::of(positions)}));
}

TEST_F(CInterface, FillsARequest) {
  expect_refused(
      randjit_fill_request(device, R"({"distribution": "normal", "shape": [6]})", &out, nullptr),
      "the request is for f32 of shape [6]");
  const char* request = R"({"distribution": "uniform", "shape": [2, 3]})";
  ASSERT_EQ(randjit_fill_request(device, request, &out, nullptr), RANDJIT_OK);
  EXPECT_EQ(values[0], 0x6627E8 * 0x1p-24F);  // Random123's first word for a zero key.
}

TEST_F(CInterface, RefusesBadInputWithAMessage) {
  const auto fill_changed = [&](auto change) {
    DLTensor changed = out;
    randjit_options options{sizeof options, nullptr, 0, nullptr, nullptr, nullptr};
    change(changed, options);
    return randjit_fill(device, normal, key, &changed, &options, nullptr);
  };
  std::array<i64, 2> overlapping{1, 1};
  expect_refused(fill_changed([](auto& t, auto&) { t.data = nullptr; }), "address");
  expect_refused(fill_changed([](auto& t, auto&) { t.shape = nullptr; }), "shape is null");
  expect_refused(fill_changed([](auto& t, auto&) { t.ndim = -1; }), "-1 axes");
  expect_refused(fill_changed([](auto& t, auto&) { t.dtype.lanes = 4; }), "4 lanes");
  expect_refused(fill_changed([](auto& t, auto&) { t.device = {kDLCUDA, 1}; }), "cuda:1");
  expect_refused(fill_changed([](auto& t, auto&) { t.device = {kDLMetal, 0}; }), "device type 8");
  expect_refused(fill_changed([&](auto& t, auto&) { t.strides = overlapping.data(); }), "overlap");
  expect_refused(fill_changed([](auto&, auto& o) { o.size = 0; }), "options.size is 0");
  expect_refused(fill_changed([](auto&, auto& o) { o.engine = "mt"; }), "philox4x32_10");
  expect_refused(fill_changed([](auto&, auto& o) { o.threads = -1; }), "threads is -1");
  expect_refused(fill_changed([&](auto&, auto& o) { o.start = shape.data(); }), "global_shape");
  expect_refused(randjit_fill(nullptr, normal, key, &out, nullptr, nullptr), "device is null");
  expect_refused(randjit_fill(device, nullptr, key, &out, nullptr, nullptr), "distribution is");
  expect_refused(randjit_fill(device, normal, key, nullptr, nullptr, nullptr), "out is null");
  expect_refused(randjit_plan_run(nullptr, key, &out, nullptr), "plan is null");
  expect_refused(randjit_device_open("cpu", nullptr), "result is null");

  randjit_distribution* failed = normal;
  const randjit_param odd{"std", 9, {}};
  expect_refused(randjit_distribution_create("normal", &odd, 1, &failed), "kind is 9");
  EXPECT_EQ(failed, nullptr);
}

TEST_F(CInterface, EachThreadHasItsOwnMessage) {
  randjit_device* none = nullptr;
  const randjit_status status = randjit_device_open("abacus", &none);
  std::thread([] { randjit_device_sync(nullptr, nullptr); }).join();
  expect_refused(status, "abacus");
}

}  // namespace
}  // namespace randjit
