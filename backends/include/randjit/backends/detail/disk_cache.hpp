#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "randjit/core/function_ref.hpp"

namespace randjit::detail {

/// What `build` returns, from the disk if any process of this user has stored it. `identity` must
/// hold all that decides the result: source, options, target and compiler version. A cache that is
/// off, damaged or unwritable only costs time. The manual describes the settings.
std::string cached_on_disk(std::initializer_list<std::string_view> identity,
                           FunctionRef<std::string()> build);

/// That, if it is there already.
std::optional<std::string> find_on_disk(std::initializer_list<std::string_view> identity);

}  // namespace randjit::detail
