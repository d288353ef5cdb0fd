#pragma once

#include <memory>
#include <span>
#include <string>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/function_ref.hpp"

namespace randjit::expression {

struct Source {
  std::string text;
  /// Where the text came from, as in `families.half_normal.expression`. Empty for the main one.
  std::string origin{};
};

/// A place in a text, for errors to point at.
struct Location {
  std::shared_ptr<const Source> source;
  std::size_t offset = 0;

  /// Rejects with the line, the column and a caret under the place.
  template <class... Args>
  [[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) const {
    reject_with(fmt::format(format, std::forward<Args>(args)...));
  }
  [[noreturn]] void reject_unknown(std::string_view what, std::string_view name,
                                   std::span<const std::string_view> known) const;
  /// Runs `action`, and points any refusal of it at this place.
  void blame(FunctionRef<void()> action) const;

 private:
  [[noreturn]] void reject_with(std::string_view message) const;
};

}  // namespace randjit::expression
