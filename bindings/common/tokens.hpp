#pragma once

#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/tokens.hpp"

namespace randjit::bindings {

inline TokenOptions token_options(std::span<const NamedParam> settings) {
  constexpr auto names =
      std::to_array<std::string_view>({"temperature", "top_k", "top_p", "min_p"});
  TokenOptions options;
  const std::array members{&options.temperature, &options.top_k, &options.top_p, &options.min_p};
  for (const auto& [name, value] : settings)
    *members.at(detail::find_name("setting", name, names)) = value;
  return options;
}

}  // namespace randjit::bindings
