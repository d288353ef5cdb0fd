#include "randjit/backends/devices.hpp"

#include <map>
#include <mutex>

#include "backends.hpp"
#include "randjit/backends/detail/cpu.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/fork.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit {
namespace detail {
namespace {

Backend host_backend(std::string_view name, std::string_view variant,
                     std::shared_ptr<Device> (*make)(std::string_view),
                     std::vector<EmitTarget> targets) {
  constexpr int dlpack_cpu = 1;
  constexpr int dlpack_pinned = 3;
  const auto list = [](std::string_view own) { return std::vector{status_of(std::string(own))}; };
  return {name, variant,           "", make, list, Place::Kind::host, {dlpack_cpu, dlpack_pinned},
          {},   std::move(targets)};
}

std::string llvm_text(const Program& program, std::string_view arch) {
  return emit_llvm(program, cpu_target(arch)).text;
}

std::shared_ptr<Device> make_device(std::string_view name) {
  const std::size_t colon = std::min(name.find(':'), name.size());
  std::vector<std::string> known;
  for (const Backend& backend : backends()) {
    const std::string_view variant = name.substr(std::min(colon + 1, name.size()));
    const bool suits = colon == name.size() || !(variant.empty() || backend.variant.empty());
    if (name.substr(0, colon) == backend.name && suits) return backend.make(variant);
    known.emplace_back(backend.name);
    if (!backend.variant.empty())
      known.push_back(fmt::format("{}:{}", backend.name, backend.variant));
  }
  reject_unknown("device", name, std::vector<std::string_view>(known.begin(), known.end()));
}

}  // namespace

std::span<const Backend> backends() {
  static const std::array table{
      host_backend("cpu", "NAME", make_cpu_device, {{"llvm", llvm_text}, {"asm", cpu_assembly}}),
      cuda_backend(),
      host_backend("reference", "", [](std::string_view) { return make_reference_device(); }, {}),
  };
  return table;
}

DeviceStatus status_of(const std::string& name) {
  try {
    return {name, true, open_device(name).properties().description};
  } catch (const Error& error) {
    return {name, false, error.what()};
  }
}

}  // namespace detail

Client open_device(std::string_view name) {
  static std::map<std::string, std::shared_ptr<detail::Device>> opened;
  static std::mutex mutex;
  std::string lower = detail::lowercase(name);
  for (const detail::Backend& backend : detail::backends()) {
    if (lower == backend.name && !backend.default_variant.empty()) {
      lower.append(":").append(backend.default_variant);
    }
  }
  const detail::ForkBarrier barrier;
  const std::lock_guard lock(mutex);
  auto found = opened.find(lower);
  if (found == opened.end()) found = opened.emplace(lower, detail::make_device(lower)).first;
  return Client(found->second);
}

std::vector<DeviceStatus> list_devices() {
  std::vector<DeviceStatus> devices;
  for (const detail::Backend& backend : detail::backends()) {
    std::ranges::move(backend.list(backend.name), std::back_inserter(devices));
  }
  return devices;
}

}  // namespace randjit
