#include "flags.hpp"

#include <cctype>
#include <charconv>

#include "input.hpp"
#include "params.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit::cli {
namespace {

using detail::reject;

template <class T>
std::optional<T> as_digits(std::string_view text, int base = 10) {
  T number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  if (error != std::errc{} || end != text.end()) return {};
  return number;
}

/// Takes 1e6, 2.5e3 and 42.0 too. It moves the point in the text, since a float would round.
std::optional<u64> as_decimal(std::string_view text) {
  const std::size_t e = text.find_first_of("eE");
  std::string digits(text.substr(0, e));
  i64 zeros = 0;
  if (e != std::string_view::npos) {
    const std::string_view power = text.substr(e + 1);
    const std::optional<u8> exponent = as_digits<u8>(power.substr(power.starts_with('+') ? 1 : 0));
    if (!exponent) return {};
    zeros = *exponent;
  }
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    zeros -= static_cast<i64>(digits.size() - point);
    // In much of the world 1.000 is a thousand.
    if (zeros == -3 && e == std::string_view::npos) return {};
  }
  for (; zeros < 0 && digits.ends_with('0'); ++zeros) digits.pop_back();
  if (zeros < 0 || digits.empty()) return {};
  return as_digits<u64>(digits.append(zeros, '0'));
}

std::optional<u64> as_whole(std::string_view text, u64 most) {
  const std::optional<u64> number =
      text.starts_with("0x") ? as_digits<u64>(text.substr(2), 16) : as_decimal(text);
  return number && *number <= most ? number : std::nullopt;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Takes `2,3`, and `(2, 3)` or `[2, 3]` as pasted from Python. Nothing at all means rank 0.
Dims parse_dims(std::string_view flag, std::string_view text) {
  std::string_view rest = trimmed(text);
  if ((rest.starts_with('(') && rest.ends_with(')')) ||
      (rest.starts_with('[') && rest.ends_with(']'))) {
    rest = trimmed(rest.substr(1, rest.size() - 2));
  }
  Dims dims;
  while (!rest.empty()) {
    const std::size_t comma = std::min(rest.find(','), rest.size());
    const std::string_view entry = trimmed(rest.substr(0, comma));
    const std::optional<u64> extent = as_whole(entry, max_elements);
    // A leading zero is how 1,000,000 would pass for three axes.
    if (!extent || (entry.size() > 1 && entry[0] == '0' && std::isdigit(entry[1]) != 0)) {
      reject("{} is {}; it must be a whole number from 0 to 2^60 for each axis, as in 4096,4096",
             flag, detail::quoted(text));
    }
    dims.push_back(static_cast<i64>(*extent));
    rest.remove_prefix(std::min(comma + 1, rest.size()));
  }
  return dims;
}

std::string read_request(const std::string& path) {
  constexpr std::size_t most_bytes = 4 << 20;
  const std::string what = "the request " + detail::quoted(path);
  std::string text = read_file(path, what, most_bytes + 1);
  if (text.size() > most_bytes) reject("{} is too long; at most 4 MiB is allowed", what);
  return text;
}

}  // namespace

u64 parse_whole(std::string_view flag, std::string_view text, u64 most, u64 least) {
  const std::optional<u64> number = as_whole(trimmed(text), most);
  if (!number || *number < least) {
    reject("{} is {}; it must be a whole number from {} to {}", flag, detail::quoted(text), least,
           most);
  }
  return *number;
}

std::string flag_for(const detail::Option& option) {
  std::string flag = fmt::format("--{}", option.name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

detail::CallOptions read_options(const RequestFlags& flags) {
  detail::CallOptions options;
  for (const auto& [name, text] : flags.options) {
    const detail::Option& option = *detail::find_option(name);
    detail::OptionValue value = text;
    if (option.kind == detail::Option::Kind::dims) value = parse_dims(flag_for(option), text);
    if (option.kind == detail::Option::Kind::whole) {
      value = static_cast<i64>(parse_whole(flag_for(option), text, max_bits(DType::i32)));
    }
    option.set(options, value);
  }
  return options;
}

Request load_request(const RequestFlags& flags) {
  const bool is_file = flags.spec == "-" || detail::lowercase(flags.spec).ends_with(".json");
  Request request = is_file ? Request::from_json(read_request(flags.spec)) : Request{flags.spec};
  if (flags.shape) request.shape = parse_dims("--shape", *flags.shape);
  if (flags.dtype) request.dtype = parse_dtype(*flags.dtype);
  if (flags.seed) {
    request.seed = parse_whole("--seed", *flags.seed);
    request.key.reset();
    if (request.foreign) request.foreign->seed = request.seed;
  }
  read_options(flags).apply_to(request);
  apply_params(request, flags.params);
  return request;
}

}  // namespace randjit::cli
