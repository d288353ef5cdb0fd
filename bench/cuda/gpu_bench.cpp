// Times fills beside a constant fill and cuRAND, and prints the results as JSON.

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "curand.hpp"
#include "randjit/backends/detail/cuda_driver.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/error.hpp"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/registry.hpp"
#include "timing.hpp"

namespace {

using namespace randjit;
using cli::seconds_per_call;
using Json = nlohmann::ordered_json;
namespace cu = detail::cu;

constexpr std::array<std::pair<std::string_view, DType>, 6> cases{{{"bits", DType::u32},
                                                                   {"uniform", DType::f32},
                                                                   {"normal", DType::f32},
                                                                   {"uniform", DType::bf16},
                                                                   {"normal", DType::bf16},
                                                                   {"bernoulli", DType::boolean}}};

/// As in gpu_check/speed_cases.py.
constexpr int batches = 5;

void time_fills(const Client& client, std::size_t bytes, int calls, Json& seconds,
                FunctionRef<void()> measured) {
  const Handle memory = client.empty(bytes);
  const cli::Effort effort{0, batches, calls};
  seconds["constant"]["randjit"] = cli::constant_fill_seconds(client, memory, effort);
  Generator generator(Key::from_seed(1));
  const auto output = [&](DType dtype) {
    return TensorRef(memory, dtype, {static_cast<i64>(bytes / size_of(dtype))});
  };
  const auto row = [&](std::string_view name, DType dtype) -> Json& {
    return seconds[std::string(name) + "." + std::string(name_of(dtype))];
  };
  for (const auto& [name, dtype] : cases) {
    const TensorRef out = output(dtype);
    const Plan plan = prepare(client, family(name)(), out.spec());
    row(name, dtype)["randjit"] =
        seconds_per_call(client, effort, [&] { plan.run(generator, out); });
    measured();
  }
  // Afterwards, so that a failure in cuRAND costs none of our own figures.
  for (const auto& [name, dtype] : cases) {
    if (const auto peer = bench::curand_fill(name, output(dtype))) {
      row(name, dtype)["curand"] = seconds_per_call(client, effort, peer);
      measured();
    }
  }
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
f64 launch_overhead_seconds(int ordinal, int calls) {
  const detail::CudaDriver driver(find_all_but_launch);
  const Client client(make_cuda_device(driver, ordinal));
  const Handle memory = client.empty(64);
  const TensorRef out(memory, DType::f32, {16});
  const Plan plan = prepare(client, family("normal")(), out.spec());
  return seconds_per_call(client, {0, batches, i64{5000} * calls}, [&] { plan.run(Key{}, out); });
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Times fills on a device and prints JSON.");
  std::string device = "cuda";
  std::size_t kibibytes = 1 << 20;
  int calls = 20;
  bool progress = false;
  app.add_option("--device", device, "As `randjit devices` names it");
  app.add_option("--kib", kibibytes, "The size of each output")->check(CLI::Range(1, 1 << 30));
  app.add_option("--calls", calls, "Fills in a timed batch")->check(CLI::PositiveNumber);
  app.add_flag("--progress", progress, "After each timing, print all so far on one line");
  CLI11_PARSE(app, argc, argv);

  const Client client = open_device(device);
  Json results{{"device", client.properties().description}, {"bytes", kibibytes << 10}};
  const auto print = [&] {
    std::puts(results.dump(progress ? -1 : 2).c_str());
    std::fflush(stdout);
  };
  time_fills(client, kibibytes << 10, calls, results["seconds"], [&] {
    if (progress) print();
  });
  if (const Place place = client.properties().place; place != Place::host()) {
    results["launch_overhead_seconds"] = launch_overhead_seconds(place.ordinal, calls);
  }
  print();
  return 0;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  constexpr int skipped = 77;
  return error.kind() == ErrorKind::unavailable ? skipped : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
