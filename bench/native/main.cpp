// Times every distribution with every engine on every device, beside the native peers.

#include <benchmark/benchmark.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "measure.hpp"
#include "randjit/backends/devices.hpp"

namespace {

using namespace randjit;
using namespace randjit::bench;

Contenders all_contenders() {
  Contenders all;
  for (const DeviceStatus& device : list_devices()) {
    benchmark::AddCustomContext(device.name,
                                (device.available ? "" : "skipped: ") + device.description);
    if (!device.available) continue;
    add_ours(all, device.name);
    add_floors(all, device.name);
    add_curand(all, device.name);
  }
#ifdef RANDJIT_BENCH_ON_CPU
  add_layouts_and_streams(all);
  benchmark::AddCustomContext("MKL", describe_mkl());
  add_mkl(all);
  add_loops(all);
#endif
  return all;
}

CLI::App app("Benchmarks are named subject/owner/way/elements. MKL is looked for in $MKLROOT.");

void print_help() {
  std::cout << app.help("randjit_bench") << '\n';
  benchmark::PrintDefaultHelp();
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<i64> sizes{1 << 14};
  int threads = 1;
  std::string samples;
  app.add_option("--elements", sizes, "The sizes of the outputs")
      ->delimiter(',')
      ->check(CLI::Range(i64{16}, i64{1} << 30))
      ->capture_default_str();
  app.add_option("--threads", threads, "On the CPU")
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
  app.add_option("--samples", samples,
                 "A folder for each benchmark's values, which its label names")
      ->check(CLI::ExistingDirectory);
  benchmark::Initialize(&argc, argv, print_help);
  CLI11_PARSE(app, argc, argv);

  const Contenders all = all_contenders();
  for (const i64 elements : sizes) {
    for (const Contender& contender : all) enter(contender, {elements, threads, samples});
  }
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return matched == 0 || any_failed() ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
