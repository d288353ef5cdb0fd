#pragma once

#include <string_view>

namespace randjit::detail {

/// The linker's hash of this library, which so differs whenever its tracing or emitting might.
std::string_view build_id();

}  // namespace randjit::detail
