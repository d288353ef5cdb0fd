#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "flags.hpp"
#include "measure.hpp"
#include "output.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array usual_specs{"bits", "uniform", "normal", "bernoulli", "gamma(2.5)"};
constexpr i64 usual_elements = i64{1} << 24;

f64 parse_seconds(std::string_view text) {
  constexpr f64 most = 60;
  f64 seconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
  if (error != std::errc{} || end != text.end() || !(seconds >= 0 && seconds <= most)) {
    detail::reject("--seconds is {}; it must be a number from 0 to {}", detail::quoted(text), most);
  }
  return seconds;
}

std::vector<Request> requests_of(const BenchFlags& flags) {
  std::vector<std::string> specs(usual_specs.begin(), usual_specs.end());
  if (flags.has_spec) specs = {flags.request.spec};
  std::vector<Request> requests;
  for (const std::string& spec : specs) {
    RequestFlags one = flags.request;
    one.spec = spec;
    Request& request = requests.emplace_back(load_request(one));
    if (!request.shape) request.shape = Dims{usual_elements};
    // Rejects a bad request before any other is printed.
    const RequestedTensor checked(request);
  }
  return requests;
}

std::vector<Engine> engines_of(const BenchFlags& flags, const Request& request) {
  std::vector<Engine> engines;
  for (const std::string& name : flags.engines) engines.push_back(parse_engine(name));
  if (!engines.empty()) return engines;
  if (request.foreign) return {request.engine};
  return {all_engines().begin(), all_engines().end()};
}

/// Those that were asked for, or else all, the unavailable ones included.
std::vector<DeviceStatus> devices_of(const BenchFlags& flags) {
  if (flags.devices.empty()) return list_devices();
  std::vector<DeviceStatus> devices;
  for (const std::string& name : flags.devices) {
    const DeviceProperties device = open_device(name).properties();
    if (std::ranges::count(devices, device.name, &DeviceStatus::name) == 0) {
      devices.push_back({device.name, true, device.description});
    }
  }
  return devices;
}

struct Rates {
  f64 elements;
  f64 bytes;
  f64 store_share;

  Rates(const Measurement& one, DType dtype)
      : elements(static_cast<f64>(one.elements) / one.seconds),
        bytes(elements * size_of(dtype)),
        store_share(bytes / one.store_bytes_per_second) {}
};

/// As in `1.25 G`.
std::string with_prefix(f64 rate) {
  constexpr std::string_view prefixes = " kMGT";
  std::size_t steps = 0;
  for (; rate >= 999.5 && steps + 1 < prefixes.size(); ++steps) rate /= 1000;
  return fmt::format("{:.3g} {}", rate, prefixes[steps]);
}

std::string_view verdict(std::optional<bool> agrees) {
  if (!agrees) return "";
  return *agrees ? " agrees" : " DIFFERS";
}

std::string as_table(const Comparison& comparison) {
  static constexpr auto columns = "{:<16} {:<14} {:>11} {:>11} {:>9} {:>10} {:>10}  {}\n";
  std::string text = fmt::format("\n{}, {}, shape {}\n", comparison.distribution,
                                 name_of(comparison.dtype), comparison.shape.to_string());
  text += fmt::format(columns, "engine", "device", "elements", "elements/s", "bytes/s", "of stores",
                      "compile", fmt::format("digest of {}", comparison.common_elements));
  for (const Measurement& one : comparison.measurements) {
    const Rates rates(one, comparison.dtype);
    text += fmt::format(columns, one.engine, one.device, one.elements, with_prefix(rates.elements),
                        with_prefix(rates.bytes), fmt::format("{:.1f}%", 100 * rates.store_share),
                        fmt::format("{:.1f} ms", 1e3 * one.compile_seconds),
                        fmt::format("{:016x}{}", one.common_digest, verdict(one.agrees)));
  }
  return text;
}

Json as_json(const Comparison& comparison) {
  Json results = Json::array();
  for (const Measurement& one : comparison.measurements) {
    const Rates rates(one, comparison.dtype);
    results.push_back({{"engine", one.engine},
                       {"device", one.device},
                       {"elements", one.elements},
                       {"seconds", one.seconds},
                       {"elements_per_second", rates.elements},
                       {"bytes_per_second", rates.bytes},
                       {"store_bytes_per_second", one.store_bytes_per_second},
                       {"store_share", rates.store_share},
                       {"compile_seconds", one.compile_seconds},
                       {"digest", fmt::format("{:016x}", one.digest)},
                       {"common_digest", fmt::format("{:016x}", one.common_digest)},
                       {"agrees", one.agrees ? Json(*one.agrees) : Json()}});
  }
  return {{"distribution", comparison.distribution},
          {"dtype", name_of(comparison.dtype)},
          {"shape", std::vector<i64>(comparison.shape.begin(), comparison.shape.end())},
          {"common_elements", comparison.common_elements},
          {"results", results}};
}

}  // namespace

void bench(const BenchFlags& flags) {
  // Compile times are cold: both this library and NVIDIA's keep kernels on disk.
  setenv("RANDJIT_CACHE_BYTES", "0", 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  const f64 seconds = parse_seconds(flags.seconds.value_or("0.1"));
  const detail::CallOptions options = read_options(flags.request);
  const std::vector<Request> requests = requests_of(flags);

  Json report{{"devices", Json::array()}, {"requests", Json::array()}};
  std::string text;
  std::vector<Client> clients;
  for (const auto& [name, available, description] : devices_of(flags)) {
    if (available) clients.push_back(options.limit(open_device(name)));
    report["devices"].push_back(
        {{"name", name}, {"available", available}, {"description", description}});
    text += fmt::format("{:<10} {}{}\n", name, available ? "" : "unavailable: ", description);
  }

  bool differs = false;
  for (const Request& request : requests) {
    const Comparison comparison = compare(request, engines_of(flags, request), clients, seconds);
    differs = differs || comparison.differs();
    report["requests"].push_back(as_json(comparison));
    if (!flags.json) print(std::exchange(text, "") + as_table(comparison));
  }
  if (flags.json) print(report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
  if (differs) detail::fail(ErrorKind::device, "the devices' digests differ, which is a bug");
}

}  // namespace randjit::cli
