#include "randjit/backends/devices.hpp"

#include <charconv>
#include <map>
#include <mutex>
#include <sstream>

#include "backends.hpp"
#include "in_child.hpp"
#include "randjit/backends/detail/cuda_driver.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/fork.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit {
namespace {

std::shared_ptr<detail::Device> make_gpu(std::string_view name) {
  const std::string_view digits = name.substr(name.find(':') + 1);
  u16 ordinal = 0;
  std::from_chars(digits.begin(), digits.end(), ordinal);
  if (digits != std::to_string(ordinal)) {
    detail::reject("device is {}; a GPU is cuda or cuda:N, with N from 0 to 65535",
                   detail::quoted(name));
  }
  return detail::make_cuda_device(detail::CudaDriver::system(), ordinal);
}

std::shared_ptr<detail::Device> make_device(std::string_view name) {
  if (name == "cpu") return detail::make_cpu_device({});
  if (name.starts_with("cpu:") && name != "cpu:") return detail::make_cpu_device(name.substr(4));
  if (name == "reference") return detail::make_reference_device();
  if (name.starts_with("cuda:")) return make_gpu(name);
  constexpr std::array<std::string_view, 5> known{"cpu", "cpu:NAME", "cuda", "cuda:N", "reference"};
  detail::reject_unknown("device", name, known);
}

DeviceStatus status_of(const std::string& name) {
  try {
    return {name, true, open_device(name).properties().description};
  } catch (const Error& error) {
    return {name, false, error.what()};
  }
}

std::vector<DeviceStatus> list_gpus() {
  try {
    std::vector<DeviceStatus> gpus;
    for (int n = 0; n < std::max(detail::CudaDriver::system().device_count(), 1); ++n) {
      gpus.push_back(status_of(fmt::format("cuda:{}", n)));
    }
    return gpus;
  } catch (const Error& error) {
    return {{"cuda", false, error.what()}};
  }
}

/// Once a process has started the driver, no child that it forks can use CUDA.
std::vector<DeviceStatus> list_gpus_in_child() {
  std::istringstream answer(detail::in_child([] {
    std::string text;
    for (const DeviceStatus& gpu : list_gpus()) {
      text += fmt::format("{} {:d}:{}", gpu.name, gpu.available, gpu.description) + '\0';
    }
    return text;
  }));
  std::vector<DeviceStatus> gpus;
  for (DeviceStatus gpu; answer >> gpu.name >> gpu.available;) {
    std::getline(answer.ignore(), gpu.description, '\0');
    gpus.push_back(gpu);
  }
  return gpus;
}

}  // namespace

Client open_device(std::string_view name) {
  static std::map<std::string, std::shared_ptr<detail::Device>> opened;
  static std::mutex mutex;
  std::string lower = detail::lowercase(name);
  if (lower == "cuda") lower = "cuda:0";
  const detail::ForkBarrier barrier;
  const std::lock_guard lock(mutex);
  auto found = opened.find(lower);
  if (found == opened.end()) found = opened.emplace(lower, make_device(lower)).first;
  return Client(found->second);
}

std::vector<DeviceStatus> list_devices() {
  std::vector<DeviceStatus> devices{status_of("cpu")};
  try {
    const auto gpus = detail::CudaDriver::system_has_started() ? list_gpus() : list_gpus_in_child();
    devices.insert(devices.end(), gpus.begin(), gpus.end());
  } catch (const Error& error) {
    devices.push_back({"cuda", false, error.what()});
  }
  devices.push_back(status_of("reference"));
  return devices;
}

}  // namespace randjit
