#pragma once

#include <span>
#include <string>
#include <string_view>

namespace randjit::detail {

/// ASCII only, so that the locale has no say.
std::string lowercase(std::string_view text);

/// As in `a, b, c`.
std::string comma_list(std::span<const std::string_view> names);

/// Users' text made fit for a message: quoted, escaped and cut short.
std::string quoted(std::string_view text);

/// Rejects `name` as an unknown `what`, suggesting the nearest of `known` and listing them all.
[[noreturn]] void reject_unknown(std::string_view what, std::string_view name,
                                 std::span<const std::string_view> known);

/// Where `name` stands in `known`, in any letter case. An unknown name is rejected.
std::size_t find_name(std::string_view what, std::string_view name,
                      std::span<const std::string_view> known);

}  // namespace randjit::detail
