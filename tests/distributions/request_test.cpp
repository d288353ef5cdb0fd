#include "randjit/distributions/request.hpp"

#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

TEST(Request, RoundTripsExactly) {
  const std::string text =
      R"({"distribution":"normal","dtype":"bf16","engine":"philox4x32_7","global_shape":[9,9],)"
      R"("params":{"a":[[1,-9007199254740993],[0.1,"-inf"]],"b":18446744073709551615,"c":[]},)"
      R"("seed":18446744073709551615,"shape":[2,2],"start":[7,0],"version":1})";
  const Request request = Request::from_json(text);
  EXPECT_EQ(request.seed, ~u64{0});
  EXPECT_EQ(std::get<ParamArray>(request.params.at(0).value).shape, (Dims{2, 2}));
  EXPECT_EQ(request.to_json(), text);
}

TEST(Request, TakesWhatOtherProgramsWrite) {
  const Request request = Request::from_json(
      R"({"distribution": "normal", "shape": 1e3, "seed": 42.0, "dtype": null, "stream": "native"})");
  EXPECT_EQ(request.shape, Dims{1000});
  EXPECT_EQ(request.seed, 42U);
  EXPECT_FALSE(request.dtype);
}

TEST(Request, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string_view>> cases{
      {R"("sead": 1)", "did you mean seed"},
      {R"("seed": 1, "seed": 2)", R"("seed" twice)"},
      {R"("params": {"std": 1, "std": 2})", R"("std" twice)"},
      {R"("seed": -1)", "seed is -1"},
      {R"("seed": 1.5)", "seed is 1.5"},
      {R"("seed": 18446744073709551616)", "2^64 - 1"},
      {R"("seed": 9007199254740993.0)", "written in digits"},
      {R"("shape": "4,4")", "a list of whole numbers"},
      {R"("shape": [4, -4])", "shape is [4,-4]"},
      {R"("dtype": 32)", "a string"},
      {R"("params": [0, 1])", "an object"},
      {R"("params": {"std": "0,5"})", R"(parameter "std" is "0,5")"},
      {R"("params": {"std": 1e999})", "overflow"},
      {R"("params": {"std": [[1, 2], [3]]})", "a list of 2"},
      {R"("params": {"std": )" + std::string(100'000, '['), "nested too deeply"},
      {R"("key": [1, 2, 3])", "four 32-bit words"},
      {R"("key": [1, 2, 3, 4294967296])", "four 32-bit words"},
      {R"("key": "layer.0")", "four 32-bit words"},
      {R"("key": [1, 2, 3, 4], "seed": 0)", "both seed and key"},
      {R"("version": 0)", "version is 0"},
      {R"("version": "1")", "1 in this release"},
      {R"("version": 2, "novelty": 1)", "version is 2"},
      {"\n\"seed\": 1,", "line 2"},
  };
  for (const auto& [fields, reason] : cases) {
    const std::string text = R"({"distribution": "normal", )" + fields + "}";
    EXPECT_REJECTS(Request::from_json(text), reason);
  }
  EXPECT_REJECTS(Request::from_json("[]"), "one object");
  EXPECT_REJECTS(Request::from_json("{}"), "no distribution");
}

class RequestedTensors : public test::DeviceTest {};
RANDJIT_ON_EVERY_DEVICE(RequestedTensors);

TEST_P(RequestedTensors, ADerivedKeyGivesTheValuesOfAFill) {
  const Key key = Key::from_seed(42).fold_in("layer.0");
  const Request request{.distribution = "normal", .shape = Dims{50}, .key = key};
  const Handle memory = client().empty(50 * sizeof(f32));
  RequestedTensor(Request::from_json(request.to_json()))
      .fill(client(), TensorRef(memory, DType::f32, {50}), {0});
  EXPECT_EQ(test::read_bits(client(), memory, DType::f32),
            test::sample_bits(client(), key, parse_distribution("normal"), DType::f32, {50}));
}

TEST_P(RequestedTensors, ABoxTakesItsPartOfAListParameter) {
  const RequestedTensor tensor(Request::from_json(
      R"({"distribution": "normal", "params": {"mean": [10, 20, 30], "std": 0}, "shape": [5, 3]})"));
  const Handle memory = client().empty(4 * sizeof(f32));
  const TensorRef out(memory, DType::f32, {2, 2});
  tensor.fill(client(), out, {3, 1});
  EXPECT_EQ(client().read<f32>(memory), (std::vector<f32>{20, 30, 20, 30}));
  EXPECT_REJECTS(tensor.fill(client(), out, {4, 0}), "must lie within");
}

}  // namespace
}  // namespace randjit
