#include "randjit/core/detail/kernel_id.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

namespace randjit::detail {
namespace {

/// Enough for most fills, with what the schedule adds.
constexpr std::size_t usual_bytes = 320;

std::string_view take(std::string_view& bytes, std::size_t count) {
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

u64 take_number(std::string_view& bytes, std::size_t size) {
  u64 number = 0;
  std::memcpy(&number, take(bytes, size).data(), size);
  return number;
}

std::string_view take_text(std::string_view& bytes) {
  const u64 length = take_number(bytes, sizeof(u64));
  return take(bytes, length);
}

/// The byte of `lasts`, and the form that ends the name's empty label.
constexpr std::size_t name_offset = 2;

}  // namespace

KernelId::KernelId(std::string_view name, std::pmr::memory_resource* memory) : bytes_(memory) {
  bytes_.reserve(usual_bytes);
  bytes_.push_back(0);
  add("", name);
}

KernelId::KernelId(const KernelId& other, std::pmr::memory_resource* memory) : bytes_(memory) {
  bytes_.reserve(usual_bytes);
  bytes_.append(other.bytes_);
}

void KernelId::add(std::string_view label, std::string_view text) {
  add_word(label, text.size(), Form::text);
  bytes_.append(text);
}

void KernelId::add_word(std::string_view label, u64 word, Form form) {
  bytes_.append(label).push_back(static_cast<char>(form));
  bytes_.append(reinterpret_cast<const char*>(&word), sizeof word);
}

std::string_view KernelId::name() const {
  std::string_view rest = bytes().substr(name_offset);
  return take_text(rest);
}

std::string KernelId::to_string() const {
  std::string_view rest = bytes().substr(name_offset);
  std::string text = fmt::format("{:?}", take_text(rest));
  std::vector<std::string> parameters;
  while (!rest.empty()) {
    if (rest[0] <= static_cast<char>(Parameter::Kind::output)) {
      const auto kind = static_cast<Parameter::Kind>(take_number(rest, 1));
      parameters.push_back(detail::to_string(kind, static_cast<DType>(take_number(rest, 1))));
      continue;
    }
    text += fmt::format(" {}=", take(rest, rest.find_first_of(".#%\"")));
    switch (static_cast<Form>(take_number(rest, 1))) {
      case Form::byte: text += std::to_string(take_number(rest, 1)); break;
      case Form::word: text += std::to_string(take_number(rest, sizeof(u64))); break;
      case Form::dtype: text += name_of(static_cast<DType>(take_number(rest, 1))); break;
      case Form::text: text += fmt::format("{:?}", take_text(rest)); break;
    }
  }
  return fmt::format("{} ({})", text, fmt::join(parameters, ", "));
}

}  // namespace randjit::detail
