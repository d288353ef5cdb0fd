#pragma once

#include <fmt/core.h>

#include "randjit/core/error.hpp"

namespace randjit::detail {

[[noreturn]] void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw_formatted(kind, format, fmt::make_format_args(args...));
}

/// Refuses bad input. The message names the argument, its value and what is allowed.
template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
  throw_formatted(ErrorKind::invalid_argument, format, fmt::make_format_args(args...));
}

}  // namespace randjit::detail
