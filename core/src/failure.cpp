#include "randjit/core/detail/failure.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "randjit/core/scalar.hpp"

namespace randjit::detail {

std::string number_text(DType type, u64 bits) {
  const Scalar number = Scalar::from_bits(type, bits);
  // As a double, 1.2f would show as 1.2000000476837158.
  if (type == DType::f32 && number.real() == number.real()) {
    return fmt::format("{}", static_cast<f32>(number.real()));
  }
  return number.to_string();
}

std::string with_values(std::string_view message, std::span<const u64> values) {
  std::string text;
  while (!message.empty()) {
    const auto* type = std::ranges::find_if(all_dtypes, [&](DType each) {
      return message[0] == '{' && message.substr(1).starts_with(std::string(name_of(each)) + '}');
    });
    if (type == all_dtypes.end() || values.empty()) {
      text += message[0];
      message.remove_prefix(1);
    } else {
      text += number_text(*type, values[0]);
      message.remove_prefix(name_of(*type).size() + 2);
      values = values.subspan(1);
    }
  }
  return text;
}

InvalidElement::InvalidElement(std::span<const std::string> messages, const Failure& failure)
    : Error(ErrorKind::invalid_argument,
            fmt::format("{}. This is element {}",
                        with_values(messages[failure.message], failure.values), failure.element)),
      element_(failure.element) {}

}  // namespace randjit::detail
