#include <fmt/format.h>

#include "commands.hpp"
#include "output.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/engine.hpp"
#include "randjit/distributions/registry.hpp"
#include "randjit/distributions/streams/stream.hpp"

namespace randjit::cli {
namespace {

/// As in `normal(mean=0, std=1)`.
std::string signature(const Family& family) {
  std::string params;
  for (const Param& param : family.spec().params) {
    params += (params.empty() ? "" : ", ") + (param.optional ? "[" + param.name + "]" : param.name);
    if (param.default_value) params += "=" + param.default_value->to_string();
  }
  return fmt::format("{}({})", family.name(), params);
}

std::string_view kind_of(const Param& param) {
  if (param.rank() > 0) return param.rank() == 1 ? "vector " : "matrix ";
  return is_integer(param.type_for(DType::f64)) ? "whole " : "";
}

std::string describe(const Family& family) {
  const FamilySpec& spec = family.spec();
  std::string text =
      fmt::format("  {}\n      gives {}; {} by default\n      by {}\n", signature(family),
                  spec.support, name_of(family.default_dtype()), spec.algorithm);
  std::string domains;
  for (const Param& param : spec.params) {
    domains += fmt::format("{}{}{} in {}", domains.empty() ? "" : ", ", kind_of(param), param.name,
                           param.domain.to_string());
  }
  return domains.empty() ? text : text + "      needs " + domains + "\n";
}

template <class Range>
std::string names_in(const Range& range) {
  std::vector<std::string_view> names(range.size());
  std::ranges::transform(range, names.begin(), [](auto item) { return name_of(item); });
  return detail::comma_list(names);
}

std::string describe(const StreamInfo& stream) {
  std::string text = fmt::format("  {}: {}\n", stream.name, stream.matches);
  if (!stream.starts_from.empty()) {
    text += "      starts from " + detail::comma_list(stream.starts_from) + "\n";
  }
  text += "      options " + detail::comma_list(stream.options) + "\n";
  for (const StreamOffer& offer : stream.distributions) {
    text += fmt::format("      {}({}) as {}\n", offer.name, detail::comma_list(offer.params),
                        names_in(offer.dtypes));
  }
  return text;
}

}  // namespace

void list() {
  std::string text = "Distributions\n";
  for (const Family& family : registered_families()) text += describe(family);
  text += "\nForeign streams\n";
  for (const StreamInfo& stream : all_streams()) text += describe(stream);
  print(text + fmt::format("\nEngines\n  {}\n\nDtypes\n  {}\n", names_in(all_engines()),
                           names_in(all_dtypes)));
}

void devices() {
  for (const DeviceStatus& device : list_devices()) {
    print(fmt::format("{:<10} {}{}\n", device.name,
                      device.available ? "" : "unavailable: ", device.description));
  }
}

}  // namespace randjit::cli
