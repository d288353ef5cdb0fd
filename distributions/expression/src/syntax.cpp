#include "syntax.hpp"

#include <algorithm>

#include "limits.hpp"
#include "randjit/core/detail/names.hpp"
#include "tokens.hpp"

namespace randjit::expression {
namespace {

using Kind = Syntax::Kind;

/// Python's precedence, loosest first.
enum Level : int {
  none,
  either,
  both,
  negation,
  order,
  bit_or,
  bit_xor,
  bit_and,
  shift,
  sum,
  product,
  sign
};

Level infix_level(const Token& token) {
  static constexpr std::pair<std::string_view, Level> levels[]{
      {"or", either}, {"and", both},  {"<", order},   {"<=", order},   {">", order},
      {">=", order},  {"==", order},  {"!=", order},  {"|", bit_or},   {"^", bit_xor},
      {"&", bit_and}, {"<<", shift},  {">>", shift},  {"+", sum},      {"-", sum},
      {"*", product}, {"/", product}, {"%", product}, {"//", product},
  };
  for (const auto& [symbol, level] : levels) {
    if (token.text == symbol) return level;
  }
  return none;
}

bool mentions(const Syntax& syntax, std::string_view name) {
  return (syntax.kind == Kind::name && syntax.text == name) ||
         std::ranges::any_of(syntax.parts,
                             [&](const Syntax& part) { return mentions(part, name); });
}

/// A result that starts with a sign, and ignores the line before, was meant to go on from there.
void require_use(std::string_view name, const Syntax& result, const Location& where) {
  if (mentions(result, name)) return;
  where.reject(
      "a line break ends the value of {}, so this line is the result on its own; to go on from the "
      "line before, put parentheses around both",
      detail::quoted(name));
}

/// `10^2`, `x^2` and `2^n` look like powers. Bit patterns in hexadecimal do not.
bool looks_like_power(const Syntax& left, const Syntax& right) {
  const auto is_decimal = [](const Syntax& syntax) {
    const Syntax& bare =
        syntax.kind == Kind::prefix && syntax.text == "-" ? syntax.parts[0] : syntax;
    return bare.kind == Kind::number && !detail::lowercase(bare.text).starts_with("0x");
  };
  // Products and sums bind more tightly than ^ does, which is not how they were meant.
  const Syntax* base = &left;
  const Syntax* power = &right;
  while (base->kind == Kind::chain) base = &base->parts.back();
  while (power->kind == Kind::chain) power = &power->parts.front();
  const auto is_one_of = [](const Syntax& syntax, std::string_view a, std::string_view b) {
    return syntax.kind == Kind::number && (syntax.text == a || syntax.text == b);
  };
  return (is_decimal(left) && is_decimal(right)) || is_one_of(*base, "2", "10") ||
         is_one_of(*power, "2", "3");
}

class Parser {
 public:
  explicit Parser(Source source)
      : source_(std::make_shared<const Source>(std::move(source))), tokens_(tokenize(source_)) {}

  Syntax program() {
    Syntax block = start(Kind::block);
    skip_separators();
    while (at_statement()) {
      block.parts.push_back(statement());
      const bool is_loop = block.parts.back().kind == Kind::loop;
      if (!skip_separators() && !at_end() && !is_loop) {
        expected("an operator, a semicolon or a new line");
      }
    }
    if (yields_ && at_end()) return block;
    if (yields_)
      here().reject("this expression yields its result, so nothing may follow its loops");
    if (at_yield()) here().reject("yield stands outside any loop; put it in one, or leave it out");
    const bool may_continue = next_ > 0 && source_->text[tokens_[next_ - 1].offset] == '\n' &&
                              (peek().text == "+" || peek().text == "-");
    const Location result = here();
    block.parts.push_back(values());
    if (may_continue && block.parts.size() > 1 && block.parts.end()[-2].kind != Kind::loop)
      require_use(block.parts.end()[-2].label, block.parts.back(), result);
    const bool separated = skip_separators();
    if (!at_end()) expected(separated ? "nothing after the result" : "an operator");
    return block.parts.size() == 1 ? std::move(block.parts[0]) : std::move(block);
  }

 private:
  const Token& peek() const { return tokens_[next_]; }
  bool at_end() const { return peek().kind == Token::Kind::end; }
  bool at_label() const {
    return peek().kind == Token::Kind::name && tokens_[next_ + 1].text == "=";
  }
  bool at_word(std::size_t ahead, std::string_view word) const {
    const Token& token = tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
    return token.kind == Token::Kind::name && detail::lowercase(token.text) == word;
  }
  // `for`, `in` and `yield` are still free as names.
  bool at_loop() const { return at_word(0, "for") && tokens_[next_ + 1].kind == Token::Kind::name; }
  bool at_yield() const {
    if (!at_word(0, "yield")) return false;
    const Token& next = tokens_[next_ + 1];
    return next.kind == Token::Kind::name || next.kind == Token::Kind::number;
  }
  bool at_update() const {
    if (peek().kind != Token::Kind::name) return false;
    const std::string_view symbol = tokens_[next_ + 1].text;
    return symbol == "+=" || symbol == "-=" || symbol == "*=" || symbol == "/=";
  }
  bool at_statement() const { return at_label() || at_update() || at_loop(); }
  Location here() const { return {source_, peek().offset}; }
  Syntax start(Kind kind) const { return {kind, here(), std::string(peek().text), peek().number}; }

  bool take(std::string_view symbol) {
    if (peek().text != symbol) return false;
    ++next_;
    return true;
  }

  bool skip_separators() {
    const std::size_t before = next_;
    while (take(";")) continue;
    return next_ != before;
  }

  [[noreturn]] void expected(std::string_view what) const {
    if (at_end()) here().reject("expected {}, but the expression ends here", what);
    if (source_->text[peek().offset] == '\n') here().reject("expected {}, but the line ends", what);
    here().reject("expected {}, but found {}", what, detail::quoted(peek().text));
  }

  Syntax nested(FunctionRef<Syntax()> read) {
    if (++depth_ > max_nesting) here().reject("nesting is limited to {} levels", max_nesting);
    Syntax syntax = read();
    --depth_;
    return syntax;
  }

  static Syntax with_label(Syntax syntax, const Token& label) {
    syntax.label = label.text;
    syntax.label_offset = label.offset;
    return syntax;
  }

  static Syntax starting_with(Kind kind, Syntax first) {
    Syntax syntax{kind, first.where};
    syntax.parts.push_back(std::move(first));
    return syntax;
  }

  Syntax labelled() {
    const Token& name = peek();
    next_ += 2;
    return with_label(value(), name);
  }

  Syntax statement() {
    if (at_loop()) return nested([&] { return loop(); });
    if (at_label()) return labelled();
    const Token& name = peek();
    Syntax update = starting_with(Kind::chain, start(Kind::name));
    Token symbol = tokens_[next_ + 1];
    symbol.text.remove_suffix(1);
    next_ += 2;
    update.parts.push_back(with_label(value(), symbol));
    return with_label(std::move(update), name);
  }

  Syntax loop() {
    Syntax loop = start(Kind::loop);
    loop.text = tokens_[next_ + 1].text;
    next_ += 2;
    if (!at_word(0, "in")) expected("in");
    ++next_;
    if (!at_word(0, "range") || tokens_[next_ + 1].text != "(") expected("range(...)");
    loop.parts.push_back(atom());
    skip_separators();
    if (!take("{")) expected("the loop's body, in braces");
    for (skip_separators(); !take("}");) {
      if (!at_statement() && !at_word(0, "yield")) {
        expected("a statement such as x = x + 1, or a closing brace");
      }
      loop.parts.push_back(at_statement() ? statement() : yielded());
      if (!skip_separators() && peek().text != "}" && loop.parts.back().kind != Kind::loop) {
        expected("an operator, a semicolon, a new line or a closing brace");
      }
    }
    return loop;
  }

  Syntax yielded() {
    Syntax syntax = start(Kind::yield);
    ++next_;
    syntax.parts.push_back(values());
    yields_ = true;
    return syntax;
  }

  /// One value, or several with commas between them.
  Syntax values() {
    Syntax first = value();
    if (peek().text != ",") return first;
    Syntax several = starting_with(Kind::several, std::move(first));
    while (take(",")) several.parts.push_back(value());
    return several;
  }

  Syntax value() {
    return nested([&] {
      Syntax first = operators(either);
      if (!take("if")) return first;
      Syntax syntax = starting_with(Kind::conditional, std::move(first));
      syntax.parts.push_back(operators(either));
      if (!take("else")) expected("else");
      syntax.parts.push_back(value());
      return syntax;
    });
  }

  /// A run of operators of level `loosest` or tighter.
  Syntax operators(int loosest) {
    Syntax left = loosest <= negation && peek().text == "not" ? prefixed(negation) : factor();
    for (Level level = infix_level(peek()); level >= loosest; level = infix_level(peek())) {
      left = starting_with(level == order ? Kind::comparisons : Kind::chain, std::move(left));
      while (infix_level(peek()) == level) {
        const Token& symbol = tokens_[next_++];
        left.parts.push_back(with_label(operators(level + 1), symbol));
        if (level == bit_xor && looks_like_power(left.parts.end()[-2], left.parts.back())) {
          left.parts.back().label_location().reject(
              "^ is exclusive or; write a power as **, or else the numbers in hexadecimal, as in "
              "0x2");
        }
      }
    }
    return left;
  }

  Syntax prefixed(Level level) {
    Syntax syntax = start(Kind::prefix);
    ++next_;
    syntax.parts.push_back(nested([&] { return operators(level); }));
    return syntax;
  }

  Syntax factor() {
    if (peek().text == "-" || peek().text == "+" || peek().text == "~") return prefixed(sign);
    Syntax base = indexed(atom());
    const Token& symbol = peek();
    if (!take("**")) return base;
    Syntax power = starting_with(Kind::chain, std::move(base));
    power.parts.push_back(with_label(nested([&] { return factor(); }), symbol));
    return power;
  }

  Syntax indexed(Syntax base) {
    if (peek().text != "[") return base;
    Syntax element = starting_with(Kind::element, std::move(base));
    while (take("[")) {
      do {
        element.parts.push_back(value());
      } while (take(","));
      if (!take("]")) expected("a comma or \"]\"");
    }
    return element;
  }

  Syntax atom() {
    if (take("(")) {
      Syntax inner = values();
      if (!take(")")) expected("an operator or a closing parenthesis");
      return inner;
    }
    Syntax syntax = start(Kind::list);
    if (take("[")) return items(std::move(syntax), "]");
    if (peek().kind != Token::Kind::number && peek().kind != Token::Kind::name) expected("a value");
    syntax.kind = tokens_[next_++].kind == Token::Kind::number ? Kind::number : Kind::name;
    if (syntax.kind == Kind::number || !take("(")) return syntax;
    syntax.kind = Kind::call;
    return items(std::move(syntax), ")");
  }

  Syntax items(Syntax syntax, std::string_view closer) {
    while (!take(closer)) {
      const bool named = syntax.kind == Kind::call && at_label();
      if (!named && !at_end() && !syntax.parts.empty() && !syntax.parts.back().label.empty()) {
        here().reject("an argument without a name follows a named one; put it first, or name it");
      }
      syntax.parts.push_back(named ? labelled() : value());
      if (!take(",") && peek().text != closer) expected(fmt::format("a comma or \"{}\"", closer));
    }
    return syntax;
  }

  std::shared_ptr<const Source> source_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
  bool yields_ = false;
};

}  // namespace

Syntax parse(Source source) { return Parser(std::move(source)).program(); }

}  // namespace randjit::expression
