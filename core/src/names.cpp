#include "randjit/core/detail/names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {
namespace {

constexpr std::size_t longest_quote = 80;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string comma_list(std::span<const std::string_view> names) {
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string quoted(std::string_view text) {
  return fmt::format("{:?}{}", text.substr(0, longest_quote),
                     text.size() > longest_quote ? "..." : "");
}

void reject_unknown(std::string_view what, std::string_view name,
                    std::span<const std::string_view> known) {
  if (known.empty()) reject("unknown {} {}; there are none", what, quoted(name));
  const std::string lower = lowercase(name.substr(0, longest_quote));
  const auto distance = [&](std::string_view other) { return edit_distance(lower, other); };
  const std::string_view nearest = *std::ranges::min_element(known, {}, distance);
  const bool close = distance(nearest) <= std::min<std::size_t>(2, (lower.size() + 1) / 3);
  reject("unknown {} {}{}; choose from {}", what, quoted(name),
         close ? fmt::format(" (did you mean {}?)", nearest) : "", comma_list(known));
}

std::size_t find_name(std::string_view what, std::string_view name,
                      std::span<const std::string_view> known) {
  auto found = std::ranges::find(known, name);
  if (found == known.end()) found = std::ranges::find(known, lowercase(name), lowercase);
  if (found == known.end()) reject_unknown(what, name, known);
  return static_cast<std::size_t>(found - known.begin());
}

}  // namespace randjit::detail
