#include "call.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "randjit/core/detail/names.hpp"

namespace randjit::detail {
namespace {

std::string describe(const Setting::Data* data) {
  if (data == nullptr) return "missing";
  if (const auto* flag = std::get_if<bool>(data)) return *flag ? "true" : "false";
  if (const auto* number = std::get_if<Scalar>(data)) return number->to_string();
  if (const auto* text = std::get_if<std::string>(data)) return quoted(*text);
  if (const auto* list = std::get_if<std::vector<u64>>(data)) {
    constexpr std::size_t longest = 8;
    if (list->size() <= longest) return fmt::format("{}", *list);
    return fmt::format("a list of {} numbers", list->size());
  }
  return "a tensor";
}

std::optional<i128> whole_number(Scalar number) {
  if (number.fits(DType::i64)) return static_cast<i64>(number.bits_as(DType::i64));
  if (number.fits(DType::u64)) return number.bits_as(DType::u64);
  // The bound above all u64 can only be written as a float.
  if (number.real() == 0x1p64) return i128{1} << 64;
  return {};
}

}  // namespace

Settings::Settings(std::string_view owner, std::string_view kind, std::span<const Setting> given,
                   std::span<const std::string_view> known)
    : owner_(owner), given_(given) {
  for (const Setting& setting : given) {
    if (known.empty()) reject("{} got {} {}; it takes none", owner, kind, quoted(setting.name));
    if (std::ranges::count(known, setting.name) == 0) {
      reject_unknown(fmt::format("{} {}", owner, kind), setting.name, known);
    }
    if (find(setting.name) != &setting.value) {
      reject("{} got {} twice; give it once", owner, setting.name);
    }
  }
}

const Setting::Data* Settings::find(std::string_view name) const {
  const auto found = std::ranges::find(given_, name, &Setting::name);
  return found == given_.end() ? nullptr : &found->value;
}

void Settings::refuse(std::string_view name, std::string_view allowed) const {
  reject("{}: {} is {}; it must be {}", owner_, name, describe(find(name)), allowed);
}

bool Settings::flag(std::string_view name, bool fallback) const {
  const Setting::Data* data = find(name);
  if (data == nullptr) return fallback;
  if (const auto* flag = std::get_if<bool>(data)) return *flag;
  const auto* number = std::get_if<Scalar>(data);
  if (number == nullptr || !number->fits(DType::boolean)) refuse(name, "true or false");
  return number->real() != 0;
}

i128 Settings::integer(std::string_view name, std::optional<i128> fallback, i128 least,
                       i128 most) const {
  if (fallback && !has(name)) return *fallback;
  const auto* number = std::get_if<Scalar>(find(name));
  const std::optional<i128> whole = number != nullptr ? whole_number(*number) : std::nullopt;
  if (!whole || *whole < least || *whole > most) {
    refuse(name, fmt::format("a whole number from {} to {}", least, most));
  }
  return *whole;
}

u64 Settings::word(std::string_view name, DType type) const {
  return static_cast<u64>(integer(name, 0, 0, max_bits(type)));
}

Scalar Settings::number(std::string_view name, std::optional<Scalar> fallback,
                        const Domain& domain) const {
  if (fallback && !has(name)) return *fallback;
  const auto* number = std::get_if<Scalar>(find(name));
  if (number == nullptr || !domain.contains(number->real())) {
    refuse(name, "a number in " + domain.to_string());
  }
  return *number;
}

std::size_t Settings::choice(std::string_view name,
                             std::span<const std::string_view> choices) const {
  if (!has(name)) return 0;
  const auto* text = std::get_if<std::string>(find(name));
  if (text == nullptr) refuse(name, "one of " + comma_list(choices));
  return find_name(fmt::format("{} {}", owner_, name), *text, choices);
}

std::vector<u64> Settings::list(std::string_view name, std::size_t count, u64 least,
                                u64 most) const {
  if (!has(name)) return {};
  const auto* list = std::get_if<std::vector<u64>>(find(name));
  if (list == nullptr || list->size() != count || std::ranges::min(*list) < least ||
      std::ranges::max(*list) > most) {
    refuse(name, fmt::format("{} whole numbers from {} to {}", count, least, most));
  }
  return *list;
}

u64 CheckedCall::seed() const {
  const std::array field{Setting{"seed", given.seed.value_or(0)}};
  constexpr std::array<std::string_view, 1> known{"seed"};
  return static_cast<u64>(
      Settings(stream, "field", field, known)
          .integer("seed", 0, range_of(DType::i64).first, max_bits(DType::u64)));
}

void CheckedCall::require_words(std::string_view field, std::span<const u64> words,
                                std::size_t size, DType type) const {
  if (words.size() == size && std::ranges::max(words) <= max_bits(type)) return;
  const Setting::Data list = std::vector(words.begin(), words.end());
  reject("{}: {} is {}; it must be {} {} words", stream, field,
         describe(words.empty() ? nullptr : &list), size, name_of(type));
}

void CheckedCall::exclude_options(std::initializer_list<std::string_view> names,
                                  std::string_view instead) const {
  for (const std::string_view name : names) {
    if (options.has(name)) reject("{} got both {} and {}; give one of them", stream, name, instead);
  }
}

void CheckedCall::add_checks() const {
  if (checked.empty()) return;
  const auto check = [params = checked, owner = stream](const Site& at) {
    for (const auto& [slot, param] : params) {
      checked_param(owner, param, at.values[slot.number], slot.type, param.name);
    }
  };
  recipe.element = [check, element = recipe.element](const Site& at) {
    check(at);
    return element(at);
  };
  recipe.group = [check, make = recipe.group](const Group& group, std::span<const Site> sites) {
    std::ranges::for_each(sites, check);
    return make(group, sites);
  };
}

Slot CheckedCall::real(std::string_view name, std::optional<Scalar> fallback, DType type,
                       const Domain& domain) {
  if (const auto* tensor = std::get_if<TensorRef>(params.find(name))) {
    const Slot slot{recipe.each(*tensor, name).number, type};
    checked.emplace_back(slot, Param{.name = std::string(name), .domain = domain, .type = type});
    recipe.inputs.bake("domain", domain.to_string());
    return slot;
  }
  const Scalar number = params.number(name, fallback, domain);
  const u64 bits = number.bits_as(type);
  if (std::isfinite(number.real()) && !std::isfinite(Scalar::from_bits(type, bits).real())) {
    reject("{}: {} is {}; it must fit {}", stream, name, number.to_string(), name_of(type));
  }
  return recipe.inputs.number(type, bits);
}

std::vector<DType> dtypes_where(DType preferred, bool (*allowed)(DType)) {
  std::vector<DType> types{preferred};
  for (const DType type : all_dtypes) {
    if (type != preferred && !is_quarter(type) && allowed(type)) types.push_back(type);
  }
  return types;
}

std::pair<i128, i128> range_of(DType type) { return {-i128{min_bits(type)}, max_bits(type)}; }

}  // namespace randjit::detail
