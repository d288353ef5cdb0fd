#pragma once

#include <fmt/format.h>

#include "randjit/core/error.hpp"

namespace randjit::detail {

[[noreturn]] void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args args);

/// fmt 9 has only the conversion, which fmt 12 deprecates.
fmt::string_view text_of(const auto& format) {
  if constexpr (requires { format.get(); }) {
    return format.get();
  } else {
    return format;
  }
}

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw_formatted(kind, text_of(format), fmt::make_format_args(args...));
}

/// Refuses bad input. The message names the argument, its value and what is allowed.
template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
  throw_formatted(ErrorKind::invalid_argument, text_of(format), fmt::make_format_args(args...));
}

}  // namespace randjit::detail
