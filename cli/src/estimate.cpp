#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "flags.hpp"
#include "output.hpp"
#include "progress.hpp"
#include "randjit/backends/devices.hpp"

namespace randjit::cli {
namespace {

/// With two digits of the error, and the mean to the same place.
std::string as_text(const Estimate& estimate) {
  const auto [mean, sem] = estimate;
  if (!(sem > 0) || !std::isfinite(sem) || !std::isfinite(mean))
    return fmt::format("{} +- {}", mean, sem);
  const auto place = [](f64 number) { return static_cast<int>(std::floor(std::log10(number))); };
  const int digits = std::clamp(place(std::max(std::abs(mean), sem)) - place(sem) + 2, 2, 17);
  return fmt::format("{:#.{}g} +- {:.2g}", mean, digits, sem);
}

}  // namespace

void estimate(const EstimateFlags& flags) {
  const u64 count = parse_whole("--count", flags.count, max_elements, 2);
  const Request request = load_request(flags.request);
  const detail::CallOptions options = read_options(flags.request);
  const Client client = options.limit(open_device(options.device.value_or("cpu")));
  Estimates estimates;
  {
    Progress progress(count, "million a second");
    const auto advance = [&](u64 done) { progress.advance(done); };
    estimates = estimate(client, request, count, {.quasi = flags.quasi, .progress = advance});
  }
  nlohmann::ordered_json rows;
  std::string lines;
  for (const std::vector<Estimate>& result : estimates.results) {
    for (const Estimate& each : result) {
      rows.push_back(
          {{"mean", each.mean}, {"sem", each.sem}, {"count", count}, {"quasi", flags.quasi}});
      lines += as_text(each) + '\n';
    }
  }
  print(flags.json ? (rows.size() == 1 ? rows[0] : rows).dump(2) + '\n' : lines);
}

}  // namespace randjit::cli
