// What holds for every seed and shape: windows, strides, continuing, and refusals.

#include <cmath>
#include <set>

#include "common.hpp"
#include "randjit/core/detail/ir.hpp"
#include "randjit/distributions/blocks.hpp"
#include "randjit/distributions/registry.hpp"
#include "randjit/distributions/request.hpp"
#include "randjit/distributions/streams/cubek.hpp"
#include "randjit/distributions/streams/jax.hpp"
#include "support/stream_examples.hpp"

namespace randjit {
namespace {

using test::all_bits;
using test::bits_at;
using test::box_bits;
using test::host_client;
using test::stream_examples;
using test::StreamExample;
using Bits = std::vector<u64>;

Bits bits_of_call(const StreamCall& call, DType dtype, const Dims& shape) {
  return all_bits(host_client(), StreamTensor(call, dtype, shape));
}

TEST(Streams, WindowsAndStridesGiveTheWholeTensorsValues) {
  std::set<std::string> seen;
  for (const StreamExample& example : stream_examples()) {
    if (example.shape.size() != 3) continue;
    SCOPED_TRACE(example.name);
    // Compiling takes longer than interpreting, so only each stream's first example is compiled.
    const bool first = seen.insert(example.call.stream).second;
    const Client client = first ? host_client() : test::open_test_device("reference");
    const Bits whole = all_bits(client, example.tensor());
    const Dims& shape = example.shape;
    // Ragged rows, read backwards; then a column, which the driver makes element by element.
    const Dims rows{shape[0] - 1, shape[1] - 3, shape[2] - 1};
    const Dims column{shape[0], shape[1], 1};
    for (const auto& [start, box] : {std::pair(Dims{1, 2, 1}, rows), {Dims{0, 0, 1}, column}}) {
      Bits want;
      for (i64 n = element_count(box) - 1; n >= 0; --n) {
        const i64 row =
            ((start[0] + n / (box[1] * box[2])) * shape[1]) + start[1] + (n / box[2] % box[1]);
        want.push_back(whole[(row * shape[2]) + start[2] + (n % box[2])]);
      }
      const Handle memory = client.empty(want.size() * size_of(example.dtype));
      const TensorRef reversed(memory, example.dtype, box, {-box[1] * box[2], -box[2], -1},
                               std::ssize(want) - 1);
      fill(client, example.call, reversed, Window{shape, start});
      EXPECT_EQ(test::read_bits(client, memory, example.dtype), want);
    }
  }
}

TEST(Streams, SeedsOffsetsAndSizesAreNotInTheKernel) {
  const DeviceProperties device = host_client().properties();
  for (const StreamExample& example : stream_examples()) {
    StreamExample other = example;
    other.call.advance(example.tensor().next_state());
    if (other.call.seed) other.call.seed = 5;
    if (other.shape.size() == 3) other.shape[1] = 1001;
    EXPECT_EQ(to_string(other.tensor().trace(device)), to_string(example.tensor().trace(device)))
        << example.name;
  }
}

TEST(Streams, EmptyTensorsAreValid) {
  for (const StreamExample& example : stream_examples()) {
    if (example.shape.size() != 3) continue;
    EXPECT_EQ(bits_of_call(example.call, example.dtype, {2, 0, 2}), Bits{}) << example.name;
  }
}

TEST(Streams, AdvancingContinuesTheSequence) {
  for (const StreamExample& example : stream_examples()) {
    const std::string& stream = example.call.stream;
    const bool by_blocks = stream == "flash_philox" || example.name == "xla_bits_u32";
    if (!by_blocks && !stream.starts_with("curand") && stream != "numpy_philox") continue;
    StreamCall call = example.call;
    Bits pieces;
    for (const i64 count : {3, 1, 0, 5, 8, 2, 7}) {
      const StreamTensor tensor(call, example.dtype, {by_blocks ? 4 * count : count});
      for (const u64 bits : all_bits(host_client(), tensor)) pieces.push_back(bits);
      call.advance(tensor.next_state());
      // A two-word state forgets the carry, so stop before it.
      if (stream == "xla" && pieces.size() == 16) break;
    }
    EXPECT_EQ(pieces, bits_of_call(example.call, example.dtype, {std::ssize(pieces)}))
        << example.name;
  }
}

TEST(Streams, TorchAdvancesAndKnowsGpusByName) {
  const std::vector<std::tuple<std::string, i64, i64>> gpus{
      {"H100", 132, 2048}, {"A100", 108, 2048}, {"L4", 58, 1536}, {"T4", 40, 1024}};
  for (const auto& [name, sms, threads] : gpus) {
    StreamCall named{.stream = "torch_cuda", .options = {{"gpu", name}}, .distribution = "uniform"};
    const Dims shape{(4 * sms * threads) + 1};
    named.advance(StreamTensor(named, {}, shape).next_state());
    StreamCall spelled = named;
    spelled.options = {{"sm_count", sms}, {"max_threads_per_sm", threads}, {"offset", 8}};
    EXPECT_TRUE(bits_of_call(named, DType::f32, shape) == bits_of_call(spelled, DType::f32, shape));
  }
}

TEST(Streams, PositionsBeyond32BitsCarry) {
  const Dims huge{i64{1} << 40};
  const i64 start = (i64{1} << 34) - 2;
  const StreamTensor jax({.stream = "jax_threefry", .key = {7, 9}, .distribution = "bits"}, {},
                         huge);
  const StreamTensor pallas({"pallas_philox", {}, {7, 9}, {}, {{"flat_index", true}}, "bits"}, {},
                            huge);
  const StreamTensor xla({.stream = "xla", .state = {7, ~u64{0}, 1}, .distribution = "bits"}, {},
                         huge);
  for (const StreamTensor* tensor : {&jax, &pallas, &xla}) {
    const Bits got = box_bits(host_client(), *tensor, {start}, {9});
    for (u64 n = 0, i = start; n < got.size(); ++n, ++i) {
      const auto high = static_cast<u32>(i >> 32);
      const auto low = static_cast<u32>(i);
      const auto pair = threefry2x32<u32>({high, low}, {7, 9});
      const auto quad = philox4x32<u32>({high, low, 0, 0}, {7, 9});
      const u64 block = (i / 4) - 1;
      const auto words =
          philox4x32<u32>({static_cast<u32>(block), static_cast<u32>(block >> 32), 2, 0}, {7, 0});
      const u32 fused = tensor == &jax ? pair[0] ^ pair[1] : quad[0] ^ quad[1];
      EXPECT_EQ(got[n], tensor == &xla ? words[i % 4] : fused);
    }
  }
}

TEST(Streams, PallasRepeatsValuesUnlessTheIndexIsFlat) {
  StreamCall call{.stream = "pallas_philox", .distribution = "bits"};
  const Bits repeating = bits_of_call(call, DType::u32, {1, 2, 6});
  EXPECT_EQ(std::set(repeating.begin(), repeating.end()).size(), 8U);
  const Bits in_a_row = bits_of_call(call, DType::u32, {12});
  call.options = {{"flat_index", true}};
  EXPECT_EQ(bits_of_call(call, DType::u32, {1, 2, 6}), in_a_row);
}

TEST(Streams, TensorParametersGiveTheBitsOfNumbers) {
  std::vector<f64> chances{0.1, 0.5, 0.9};
  for (StreamCall call : {StreamCall{.stream = "torch_cuda", .distribution = "bernoulli_tensor"},
                          StreamCall{.stream = "jax_threefry", .distribution = "bernoulli"},
                          StreamCall{.stream = "cubek", .distribution = "bernoulli"}}) {
    call.params = {{"p", TensorRef::of(chances)}};
    const Bits mixed = bits_of_call(call, DType::boolean, {50, 3});
    for (std::size_t column = 0; column < chances.size(); ++column) {
      call.params = {{"p", chances[column]}};
      const Bits plain = bits_of_call(call, DType::boolean, {50, 3});
      for (std::size_t n = column; n < plain.size(); n += 3) EXPECT_EQ(mixed[n], plain[n]);
    }
  }
}

TEST(Cubek, WritesTheElementThatTheOriginalLeavesOut) {
  // The grid stays 32 by 32 cubes of 32 by 8 units, and the last element starts a 33rd row.
  constexpr i64 covered = 1 << 25;
  const StreamCall call{.stream = "cubek", .seed = 3, .distribution = "uniform"};
  const StreamTensor tensor(call, {}, {covered + 1});
  std::array<Value, 4> state;
  std::ranges::transform(cubek_launch_seeds(3, 0), state.begin(), [](u32 seed) {
    return constant(DType::u32, seed + (1000000007U * (32 * 8) * (32 * 32)));
  });
  state = taus_lcg_step(state);
  EXPECT_EQ(bits_at(host_client(), tensor, covered),
            to_unit(state[0] ^ state[1] ^ state[2] ^ state[3]).bits());
  EXPECT_EQ(bits_at(host_client(), tensor, covered - 1),
            bits_at(host_client(), StreamTensor(call, {}, {covered}), covered - 1));
}

class CubekFamilies : public test::DeviceTest {};
RANDJIT_ON_EVERY_DEVICE(CubekFamilies);

TEST_P(CubekFamilies, TakeTheirUnitsWordsInOrder) {
  const Family second_less_first{
      "difference", {}, [](const Draws& d) { return d.unit(1) - d.unit(0); }};
  const std::vector<Setting> one_unit{{"cube_dim", Bits{1, 1}}};
  const StreamTensor tensor({.stream = "cubek", .options = one_unit, .custom = second_less_first()},
                            {}, {64});
  const Bits got = all_bits(client(), tensor);
  const Bits units = bits_of_call({"cubek", {}, {}, {}, one_unit, "uniform"}, DType::f32, {128});
  for (std::size_t n = 0; n < got.size(); ++n) {
    const auto unit = [&](std::size_t at) { return Value::from_bits(DType::f32, units[at]); };
    EXPECT_EQ(got[n], (unit((2 * n) + 1) - unit(2 * n)).bits());
  }
}

TEST_P(CubekFamilies, MayReject) {
  constexpr i64 count = 10'000;
  const StreamTensor tensor({.stream = "cubek", .custom = family("gamma")(1.5)}, {}, {count});
  const Bits got = all_bits(client(), tensor);
  f64 sum = 0;
  for (const u64 bits : got) sum += Scalar::from_bits(DType::f32, bits).real();
  EXPECT_NEAR(sum / count, 1.5, 4 * std::sqrt(1.5 / count));
  EXPECT_EQ(box_bits(client(), tensor, {7001}, {99}), Bits(&got[7001], &got[7100]));
}

TEST(Cubek, RunsEveryRegisteredFamilyOfSingleNumbers) {
  const Client client = test::open_test_device("reference");
  for (const Family& each : registered_families()) {
    if (each.spec().event) continue;
    const StreamTensor tensor({.stream = "cubek", .custom = each.example()}, {}, {200});
    const Bits whole = all_bits(client, tensor);
    EXPECT_GT(std::set(whole.begin(), whole.end()).size(), 1U) << each.name();
    EXPECT_EQ(box_bits(client, tensor, {150}, {9}), Bits(&whole[150], &whole[159])) << each.name();
  }
}

TEST(Streams, RefuseWhatTheyDoNotOffer) {
  const std::vector<std::pair<std::string, std::string_view>> cases{
      {R"("jax_threfry", "distribution": "bits")", "did you mean jax_threefry"},
      {R"("jax_threefry", "distribution": "gamma")", "truncated_normal, bernoulli, randint"},
      {R"("pallas_philox", "distribution": "normal", "dtype": "f64")", "offers normal as f32"},
      {R"("pallas_philox", "distribution": "bernoulli", "params": {"p_dtype": "f64"})", "32-bit"},
      {R"("pallas_philox", "distribution": "bits", "global_shape": [4294967296])", "flat_index"},
      {R"("pallas_philox", "distribution": "bits", "options": {"fuse_output": false})", "with 2"},
      {R"("jax_threefry", "distribution": "bits", "options": {"partitionable": false},
          "global_shape": [4294967295])",
       "fewer than 2^32 - 1"},
      {R"("jax_threefry", "distribution": "bits", "seed": 1, "key": [1, 2])", "seed and key"},
      {R"("jax_threefry", "distribution": "bits", "key": [1, 4294967296])", "2 u32 words"},
      {R"("jax_threefry", "distribution": "bits", "key": [])", "key is []"},
      {R"("jax_threefry", "distribution": "bits", "options": {"x64": "yes"})", "true or false"},
      {R"("jax_threefry", "distribution": "bits", "options": {"offset": 1})", "partitionable"},
      {R"("jax_threefry", "distribution": "bits", "engine": "philox4x32_10")", "engine"},
      {R"("jax_threefry", "distribution": "normal", "params": {"std": 2})", "takes none"},
      {R"("jax_threefry", "distribution": "split")", "must end in 2"},
      {R"("jax_threefry", "distribution": "randint")", "minval is missing"},
      {R"("jax_threefry", "distribution": "bernoulli", "params": {"p": 2})", "p is 2"},
      {R"("jax_threefry", "distribution": "uniform", "params": {"maxval": 1e39})", "fit f32"},
      {R"("xla", "distribution": "bits", "seed": 1)", "starts from state"},
      {R"("xla", "distribution": "bits", "state": [1, 2, 3], "options": {"algorithm": "THREE_FRY"})",
       "3 words"},
      {R"("flash_philox", "distribution": "bits", "state": [1, 2, 3, 4], "options": {"offset": 4})",
       "offset and state"},
      {R"("curand_device", "distribution": "bits", "options": {"call": "curand_normal"})",
       "curand4"},
      {R"("torch_cuda", "distribution": "normal")", "H100, A100, L4 or T4"},
      {R"("torch_cuda", "distribution": "normal", "options": {"offset": 2})", "multiple of 4"},
      {R"("torch_cuda", "distribution": "normal", "global_shape": [536870912])", "2 GiB"},
      {R"("cubek", "distribution": "normal", "options": {"cube_dim": [64, 64]})", "1024 units"},
      {R"("cubek", "distribution": "normal", "seed": 1, "options": {"launch_seeds": [1, 2, 3, 4]})",
       "not those of seed 1"},
      {R"("numpy_philox", "distribution": "bits")", "key is missing"},
      {R"("native", "distribution": "bits", "key": [1, 2])", "foreign stream"},
  };
  for (const auto& [fields, reason] : cases) {
    const std::string text = R"({"shape": [5], "stream": )" + fields + "}";
    EXPECT_REJECTS(RequestedTensor(Request::from_json(text)), reason) << text;
  }
  EXPECT_REJECTS(StreamTensor({.stream = "xla", .custom = family("bits")()}, {}, {5}),
                 "only cubek");

  EXPECT_REJECTS(StreamTensor({.stream = "cubek", .custom = family("permutation")()}, {}, {5}),
                 "single numbers");

  std::vector<u32> x(4);
  std::vector<u32> y(4);
  const TensorRef in = TensorRef::of(x);
  EXPECT_REJECTS(threefry2x32(host_client(), in, in, in, in, TensorRef::of(y), in),
                 "shares memory");
}

TEST(Streams, RequestsRoundTrip) {
  const std::string text =
      R"({"distribution":"bernoulli","key":[1,2],"options":{"cube_dim":[2,3],"gpu":"T4","offset":)"
      R"(18446744073709551615,"x64":true},"params":{"mode":"high","p":[0.5]},"seed":3,"state":[4],)"
      R"("stream":"xla","version":1})";
  EXPECT_EQ(Request::from_json(text).to_json(), text);
}

}  // namespace
}  // namespace randjit
