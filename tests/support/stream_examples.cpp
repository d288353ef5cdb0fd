#include "support/stream_examples.hpp"

namespace randjit::test {
namespace {

using Settings = std::vector<Setting>;

/// Values for the parameters that have no default.
Settings required_params(std::string_view distribution) {
  if (distribution == "fold_in") return {{"data", 7}};
  if (distribution == "truncated_normal") return {{"lower", -1.5}, {"upper", 2}};
  if (distribution == "randint") return {{"minval", -3}, {"maxval", 1000}};
  return {};
}

/// A start that is not aligned to a block and soon carries, where the stream allows that.
StreamCall start_of(const std::string& stream) {
  constexpr u64 seed = 0x0123456789ABCDEF;
  constexpr u64 nearly_full = ~u64{5};
  if (stream == "xla" || stream == "iree") return {.stream = stream, .state = {seed, nearly_full}};
  if (stream == "iree_rng") return {stream};
  if (stream == "numpy_philox") {
    return {stream, {}, {seed, 1}, {nearly_full, 2, 3, 4}, {{"buffer_pos", 3}}};
  }
  StreamCall call{stream, seed};
  if (stream == "torch_cuda") call.options = {{"sm_count", 1}, {"max_threads_per_sm", 256}};
  if (stream == "cubek") call.options = {{"cube_dim", std::vector<u64>{2, 2}}};
  if (stream.starts_with("curand") || stream == "flash_philox" || stream == "pallas_philox") {
    call.options = {{"offset", 0xFFFFFFF5}};
  }
  return call;
}

class Examples {
 public:
  void add(const std::string& stream, const std::string& distribution, DType dtype,
           const std::string& variant = {}, const Settings& options = {},
           const Settings& params = {}) {
    StreamCall call = start_of(stream);
    call.distribution = distribution;
    call.options.insert(call.options.end(), options.begin(), options.end());
    call.params = params.empty() ? required_params(distribution) : params;
    std::string name = stream + "_" + distribution + "_" + std::string(name_of(dtype));
    if (!variant.empty()) name += "_" + variant;
    Dims shape{2, 7, 43};
    if (distribution == "split") shape = {3, 37, 2};
    if (distribution == "fold_in") shape = {2};
    list.push_back({std::move(name), std::move(call), dtype, shape});
  }

  std::vector<StreamExample> list;
};

std::vector<StreamExample> make_examples() {
  Examples examples;
  for (const StreamInfo& stream : all_streams()) {
    for (const StreamOffer& offer : stream.distributions) {
      examples.add(std::string(stream.name), std::string(offer.name), offer.dtypes[0]);
    }
  }
  for (const DType dtype : {DType::u8, DType::u32, DType::u64}) {
    examples.add("jax_threefry", "bits", dtype, "original", {{"partitionable", false}});
    examples.add("xla", "bits", dtype, "threefry", {{"algorithm", "THREE_FRY"}});
  }
  examples.add("jax_threefry", "bernoulli", DType::boolean, "high", {}, {{"mode", "high"}});
  examples.add("pallas_philox", "bits", DType::u32, "unfused", {{"fuse_output", false}});
  examples.add("pallas_philox", "bits", DType::u32, "flat", {{"flat_index", true}});
  examples.add("xla", "bits", DType::f64);
  examples.add("jax_threefry", "normal", DType::bf16);
  examples.add("torch_cuda", "uniform", DType::f16);
  examples.add("numpy_philox", "uniform", DType::f32);
  for (const char* stream : {"jax_threefry", "curand_device", "curand_host", "torch_cuda"}) {
    examples.add(stream, "normal", DType::f64);
  }
  return std::move(examples.list);
}

}  // namespace

std::span<const StreamExample> stream_examples() {
  static const std::vector<StreamExample> examples = make_examples();
  return examples;
}

}  // namespace randjit::test
