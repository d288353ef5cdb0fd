#include "source.hpp"

#include <algorithm>

#include "randjit/core/detail/names.hpp"

namespace randjit::expression {

void Location::reject_with(std::string_view message) const {
  constexpr std::size_t context = 60;
  const std::string_view text = source->text;
  const std::string_view before = text.substr(0, offset);
  const std::size_t line_start = before.rfind('\n') + 1;
  const std::size_t line_end = std::min(text.find_first_of("\r\n", offset), text.size());
  const std::size_t from = offset - std::min(offset - line_start, context);
  std::string shown(text.substr(from, std::min(line_end, offset + context) - from));
  // One column for each byte keeps the caret in place, and control codes off the terminal.
  std::ranges::replace(shown, '\t', ' ');
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  detail::reject("{}{}line {}, column {}: {}\n  {}\n  {}^", source->origin,
                 source->origin.empty() ? "" : ", ", std::ranges::count(before, '\n') + 1,
                 offset - line_start + 1, message, shown, std::string(offset - from, ' '));
}

void Location::reject_unknown(std::string_view what, std::string_view name,
                              std::span<const std::string_view> known) const {
  try {
    detail::reject_unknown(what, name, known);
  } catch (const Error& error) {
    reject_with(error.what());
  }
}

void Location::blame(FunctionRef<void()> action) const {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid_argument) throw;
    reject_with(error.what());
  }
}

}  // namespace randjit::expression
