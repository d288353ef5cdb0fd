#include "tokens.hpp"

#include <algorithm>
#include <charconv>

#include "limits.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit::expression {
namespace {

using namespace std::string_view_literals;

constexpr std::array keywords{"and"sv, "or"sv, "not"sv, "if"sv, "else"sv};
/// Longer ones first.
constexpr std::array symbols{"+="sv, "-="sv, "*="sv, "/="sv, "**"sv, "//"sv, "<<"sv, ">>"sv,
                             "<="sv, ">="sv, "=="sv, "!="sv, "+"sv,  "-"sv,  "*"sv,  "/"sv,
                             "%"sv,  "&"sv,  "|"sv,  "^"sv,  "~"sv,  "<"sv,  ">"sv,  "("sv,
                             ")"sv,  "["sv,  "]"sv,  ","sv,  "="sv,  ";"sv,  "{"sv,  "}"sv};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_word(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z');
}

std::size_t number_length(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char letter = text[length];
    const bool exponent_sign = (letter == '+' || letter == '-') && !hexadecimal &&
                               (text[length - 1] == 'e' || text[length - 1] == 'E');
    if (!is_word(letter) && letter != '.' && !exponent_sign) break;
  }
  return length;
}

Scalar read_number(std::string_view written, const Location& where) {
  std::string digits = detail::lowercase(written);
  std::erase(digits, '_');
  const bool hexadecimal = digits.starts_with("0x");
  const char* const end = digits.data() + digits.size();
  u64 whole = 0;
  auto read =
      std::from_chars(digits.data() + (hexadecimal ? 2 : 0), end, whole, hexadecimal ? 16 : 10);
  if (read.ptr == end && read.ec == std::errc{}) {
    return whole > max_bits(DType::i64) ? Scalar(whole) : Scalar(static_cast<i64>(whole));
  }
  const detail::DefaultFloatEnv float_env;
  f64 real = 0;
  read = std::from_chars(digits.data(), end, real);
  if (read.ptr != end) where.reject("{} is not a number", detail::quoted(written));
  if (read.ec != std::errc{}) where.reject("{} does not fit f64", detail::quoted(written));
  return real;
}

Token read_token(std::string_view rest, const Location& where) {
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    const std::string_view written = rest.substr(0, number_length(rest));
    return {Token::Kind::number, written, where.offset, read_number(written, where)};
  }
  if (is_word(rest[0])) {
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_word));
    const auto* keyword = std::ranges::find(keywords, detail::lowercase(word));
    if (keyword != keywords.end()) return {Token::Kind::symbol, *keyword, where.offset};
    return {Token::Kind::name, word, where.offset};
  }
  if (rest.starts_with("&&") || rest.starts_with("||") ||
      (rest[0] == '!' && !rest.starts_with("!="))) {
    where.reject("logic is written with the words and, or and not");
  }
  for (const std::string_view symbol : symbols) {
    if (rest.starts_with(symbol)) return {Token::Kind::symbol, symbol, where.offset};
  }
  if (rest[0] == ':') {
    where.reject(
        "\":\" has no meaning in an expression; a loop's body goes in braces, as in for t "
        "in range(n) {{ x = x + 1 }}");
  }
  if (static_cast<unsigned char>(rest[0]) > '~') {
    where.reject(
        "this character is not ASCII; retype it, as it may only look like a sign or space");
  }
  where.reject("{} has no meaning in an expression", detail::quoted(rest.substr(0, 1)));
}

}  // namespace

std::vector<Token> tokenize(const std::shared_ptr<const Source>& source) {
  const std::string_view text = source->text;
  if (text.size() > max_text_bytes) {
    detail::reject("an expression has {} bytes; the limit is {}", text.size(), max_text_bytes);
  }
  std::vector<Token> tokens;
  int open_brackets = 0;
  Location at{source, 0};
  while (at.offset < text.size()) {
    const char letter = text[at.offset];
    if (letter == '#') {
      at.offset = std::min(text.find('\n', at.offset), text.size());
    } else if (letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n') {
      if (letter == '\n' && open_brackets == 0) {
        tokens.push_back({Token::Kind::symbol, ";", at.offset});
      }
      ++at.offset;
    } else {
      if (letter == '(' || letter == '[') ++open_brackets;
      if (letter == ')' || letter == ']') --open_brackets;
      tokens.push_back(read_token(text.substr(at.offset), at));
      at.offset += tokens.back().text.size();
    }
  }
  tokens.push_back({Token::Kind::end, "", text.size()});
  return tokens;
}

}  // namespace randjit::expression
