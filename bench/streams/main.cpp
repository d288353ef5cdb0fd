// Each foreign stream beside the native one, on one thread. docs/streams.md has the results.

#include <fmt/core.h>

#include "../cpu/race.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/distributions/registry.hpp"
#include "randjit/distributions/streams/stream.hpp"

namespace randjit::bench {
namespace {

/// `x_native` compares with native bits, or with native normals for a normal.
void beside_native(benchmark::State& state, const StreamCall& call, i64 count) {
  const Client client = open_device().with_threads(1);
  const StreamTensor tensor(call, {}, {count});
  const Handle memory = client.empty(count * size_of(tensor.dtype()));
  const TensorRef out(memory, tensor.dtype(), {count});
  const Distribution native = family(call.distribution)();
  race(state, count,
       {{"stream", [&] { fill(client, call, out); }},
        {"native", [&] { fill(client, Key::from_seed(42), native, out); }}});
}

void register_all() {
  const std::vector<u64> words{0x0123456789ABCDEF, 0xFEDCBA9876543210};
  const std::vector<std::pair<std::string, StreamCall>> rows{
      {"jax_threefry_bits", {.stream = "jax_threefry", .distribution = "bits"}},
      {"jax_threefry_normal", {.stream = "jax_threefry", .distribution = "normal"}},
      {"xla_philox_bits", {.stream = "xla", .state = words, .distribution = "bits"}},
      {"xla_threefry_bits", {"xla", {}, {}, words, {{"algorithm", "THREE_FRY"}}, "bits"}},
      {"pallas_philox_bits", {"pallas_philox", {}, {}, {}, {{"flat_index", true}}, "bits"}},
      {"flash_philox_bits", {.stream = "flash_philox", .distribution = "bits"}},
      {"curand_host_uniform", {.stream = "curand_host", .distribution = "uniform"}},
      {"torch_cuda_uniform", {"torch_cuda", {}, {}, {}, {{"gpu", "H100"}}, "uniform"}},
      {"torch_cuda_normal", {"torch_cuda", {}, {}, {}, {{"gpu", "H100"}}, "normal"}},
      {"cubek_uniform", {.stream = "cubek", .distribution = "uniform"}},
      {"numpy_philox_uniform", {.stream = "numpy_philox", .key = words, .distribution = "uniform"}},
  };
  for (const auto& [name, call] : rows) {
    for (const i64 count : {i64{1} << 14, i64{1} << 26}) {
      benchmark::RegisterBenchmark(fmt::format("{}/{}", name, count).c_str(), beside_native, call,
                                   count)
          ->Iterations(count > 1 << 14 ? 5 : 300);
    }
  }
}

}  // namespace
}  // namespace randjit::bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  randjit::bench::register_all();
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
