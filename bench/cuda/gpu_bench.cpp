// Times fills beside a constant fill and cuRAND, and prints the results as JSON.

#include <CLI/CLI.hpp>
#include <chrono>
#include <nlohmann/json.hpp>

#include "curand.hpp"
#include "randjit/backends/detail/cuda_driver.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/registry.hpp"

namespace {

using namespace randjit;
using Json = nlohmann::ordered_json;
namespace cu = detail::cu;

constexpr std::array<std::pair<std::string_view, DType>, 6> cases{{{"bits", DType::u32},
                                                                   {"uniform", DType::f32},
                                                                   {"normal", DType::f32},
                                                                   {"uniform", DType::bf16},
                                                                   {"normal", DType::bf16},
                                                                   {"bernoulli", DType::boolean}}};

/// Seconds per call: the best of five batches, each timed until the device is idle.
/// peers.py does the same.
f64 seconds_per_call(const Client& client, int calls, FunctionRef<void()> enqueue) {
  enqueue();
  client.sync();
  f64 best = std::numeric_limits<f64>::infinity();
  for (int batch = 0; batch < 5; ++batch) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) enqueue();
    client.sync();
    const std::chrono::duration<f64> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count() / calls);
  }
  return best;
}

/// The roof: 16-byte stores of a constant, at the better of one and eight for each unit.
f64 constant_fill_seconds(const Client& client, const Handle& memory, int calls) {
  const Kernel constant_fill{"constant", [](Unit unit, Out<u32> out, Comptime<int> lines) {
                               for (int n = 0; n < lines; ++n) {
                                 const Value row = (unit.cube_pos() * int{lines}) + n;
                                 out.store_line((row * unit.cube_dim()) + unit.unit_pos(),
                                                Line(4, constant(DType::u32, 0x3F8CCCCD)));
                               }
                             }};
  const TensorRef out(memory, DType::u32, {static_cast<i64>(memory.size() / 4)});
  const CubeDim dim{256};
  const auto seconds = [&](int lines) {
    const CubeCount count = cube_count_elemwise(client, ceil_div(out.size(), 4 * lines), dim);
    return seconds_per_call(client, calls,
                            [&] { constant_fill.launch(client, count, dim, out, lines); });
  };
  return std::min(seconds(1), seconds(8));
}

Json time_fills(const Client& client, std::size_t bytes, int calls) {
  const Handle memory = client.empty(bytes);
  Json seconds;
  seconds["constant"]["randjit"] = constant_fill_seconds(client, memory, calls);
  Generator generator(Key::from_seed(1));
  for (const auto& [name, dtype] : cases) {
    const TensorRef out(memory, dtype, {static_cast<i64>(bytes / size_of(dtype))});
    const Plan plan = prepare(client, family(name)(), out.spec());
    Json& row = seconds[std::string(name) + "." + std::string(name_of(dtype))];
    row["randjit"] = seconds_per_call(client, calls, [&] { plan.run(generator, out); });
    if (const auto peer = bench::curand_fill(name, out)) {
      row["curand"] = seconds_per_call(client, calls, peer);
    }
  }
  return seconds;
}

cu::Result launch_nothing(void*, u32, u32, u32, u32, u32, u32, u32, void*, const void**, void**) {
  return cu::Result::success;
}

cu::Result find_all_but_launch(const char* name, void** function, int, u64, int*) {
  *function = std::string_view(name) == "cuLaunchKernel" ? reinterpret_cast<void*>(launch_nothing)
                                                         : detail::CudaDriver::system().find(name);
  return cu::Result::success;
}

/// What a prepared launch costs on top of cuLaunchKernel, on a thread with no current context.
f64 launch_overhead_seconds() {
  const detail::CudaDriver driver(find_all_but_launch);
  const Client client(make_cuda_device(driver, 0));
  const Handle memory = client.empty(64);
  const TensorRef out(memory, DType::f32, {16});
  const Plan plan = prepare(client, family("normal")(), out.spec());
  return seconds_per_call(client, 100000, [&] { plan.run(Key{}, out); });
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Times fills on a device and prints JSON.");
  std::string device = "cuda";
  std::size_t kibibytes = 1 << 20;
  int calls = 20;
  app.add_option("--device", device)->check(CLI::IsMember({"cuda", "cpu", "reference"}));
  app.add_option("--kib", kibibytes, "The size of each output")->check(CLI::Range(1, 1 << 30));
  app.add_option("--calls", calls, "Fills in a timed batch")->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);

  const Client client = open_device(device);
  Json results{{"device", client.properties().description},
               {"bytes", kibibytes << 10},
               {"seconds", time_fills(client, kibibytes << 10, calls)}};
  if (device == "cuda") results["launch_overhead_seconds"] = launch_overhead_seconds();
  std::puts(results.dump(2).c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
