// What no fill can beat: storing a constant, and a launch that the driver never sees.

#include "constant_fill.hpp"
#include "contender.hpp"
#include "randjit/backends/detail/cuda_driver.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit::bench {
namespace {

namespace cu = detail::cu;

cu::Result launch_nothing(void*, u32, u32, u32, u32, u32, u32, u32, void*, const void**, void**) {
  return cu::Result::success;
}

cu::Result find_all_but_launch(const char* name, void** function, int, u64, int*) {
  *function = std::string_view(name) == "cuLaunchKernel" ? reinterpret_cast<void*>(launch_nothing)
                                                         : detail::CudaDriver::system().find(name);
  return cu::Result::success;
}

/// What a prepared launch costs on top of cuLaunchKernel, on a thread with no current context.
Fill launch_alone(const Client& /*client*/, const TensorRef& out) {
  static const detail::CudaDriver driver(find_all_but_launch);
  const Client client(make_cuda_device(driver, out.place().ordinal));
  return [out, plan = prepare(client, family("normal")(), out.spec())] { plan.run(Key{}, out); };
}

}  // namespace

void add_floors(Contenders& all, const std::string& device) {
  for (const int lines : cli::constant_fill_lines) {
    const auto bind = [lines](const Client& client, const TensorRef& out) -> Fill {
      return [fill = cli::constant_fill(client, out, lines)] { fill.run(); };
    };
    all.push_back({"constant u32", "randjit " + device, "lines of " + std::to_string(lines),
                   dense(DType::u32), bind, device});
  }
  if (open_device(device).properties().is_gpu) {
    all.push_back({"launch f32", "randjit " + device, "without the driver",
                   [](i64 /*elements*/) { return TensorSpec::dense(DType::f32, {16}); },
                   launch_alone, device});
  }
}

}  // namespace randjit::bench
