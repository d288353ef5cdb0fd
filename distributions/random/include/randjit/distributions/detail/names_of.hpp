#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace randjit::detail {

/// Views of the items' names, to look one up or to list them in an error.
template <class Items, class Name>
std::vector<std::string_view> names_of(const Items& items, Name name) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(std::invoke(name, item));
  return names;
}

}  // namespace randjit::detail
