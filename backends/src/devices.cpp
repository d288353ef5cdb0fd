#include "randjit/backends/devices.hpp"

#include <map>
#include <mutex>

#include "backends.hpp"
#include "randjit/backends/detail/fork.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit {
namespace {

std::shared_ptr<detail::Device> make_device(std::string_view name) {
  if (name == "cpu") return detail::make_cpu_device({});
  if (name.starts_with("cpu:") && name != "cpu:") return detail::make_cpu_device(name.substr(4));
  if (name == "reference") return detail::make_reference_device();
  constexpr std::array<std::string_view, 3> known{"cpu", "cpu:NAME", "reference"};
  detail::reject_unknown("device", name, known);
}

DeviceStatus status_of(const std::string& name) {
  try {
    return {name, true, open_device(name).properties().description};
  } catch (const Error& error) {
    return {name, false, error.what()};
  }
}

}  // namespace

Client open_device(std::string_view name) {
  // Never destroyed: other threads may still be launching when the process exits.
  static auto& opened = *new std::map<std::string, std::shared_ptr<detail::Device>>;
  static std::mutex mutex;
  const std::string lower = detail::lowercase(name);
  const detail::ForkBarrier barrier;
  const std::lock_guard lock(mutex);
  auto found = opened.find(lower);
  if (found == opened.end()) found = opened.emplace(lower, make_device(lower)).first;
  return Client(found->second);
}

std::vector<DeviceStatus> list_devices() { return {status_of("cpu"), status_of("reference")}; }

}  // namespace randjit
