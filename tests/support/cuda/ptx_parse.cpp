#include <algorithm>
#include <map>

#include "randjit/core/detail/fail.hpp"
#include "support/cuda/ptx_code.hpp"

namespace randjit::test::ptx {
namespace {

using Words = std::vector<std::string_view>;
using Kind = Statement::Kind;

/// Splits at `separators`, leaving out empty pieces.
Words split(std::string_view text, std::string_view separators) {
  Words words;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end != 0) words.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return words;
}

constexpr std::string_view punctuation = " \t\n,{}[]()+";

std::string without_comments(std::string_view text) {
  std::string code;
  for (const std::string_view line : split(text, "\n")) {
    code.append(line.substr(0, line.find("//"))).push_back('\n');
  }
  return code;
}

u64 number(std::string_view word) {
  const bool float_bits = word.starts_with("0f") || word.starts_with("0d");
  return std::stoull(std::string(word.substr(float_bits ? 2 : 0)), nullptr, float_bits ? 16 : 0);
}

class Parser {
 public:
  Code parse(std::string source) {
    code_.registers.push_back(0);
    for (const std::string_view name : special_registers) {
      for (const char axis : {'x', 'y', 'z'}) define(fmt::format("{}.{}", name, axis), 0);
    }
    cut_out_tables(source);
    // NVRTC can leave behind the bodies of intrinsics whose only calls it found to be dead. One
    // that is really called is declared ahead of the entry, and refused there.
    source = source.substr(0, source.find("\n.func", source.find(".entry")));
    const std::string_view text = source;
    const std::size_t body = text.find('{');
    read_heading(split(text.substr(0, body), punctuation));
    for (const std::string_view statement : split(text.substr(body), ";")) {
      current_ = statement;
      read_statement(split(statement, punctuation));
    }
    for (const auto& [index, label] : branches_) code_.statements[index].offset = labels_.at(label);
    code_.statements.emplace_back();
    return std::move(code_);
  }

 private:
  [[noreturn]] void unknown() const {
    detail::fail(ErrorKind::device, "the PTX interpreter does not know: {}", current_);
  }

  u32 define(std::string_view name, u64 value) {
    code_.registers.push_back(value);
    return slots_[std::string(name)] = code_.registers.size() - 1;
  }

  /// `.global .align 4 .b8 name[size] = {bytes};`
  void cut_out_tables(std::string& source) {
    for (std::size_t at = 0; (at = source.find("\n.global ", at)) != std::string::npos;) {
      const std::size_t length = source.find(';', at) - at;
      current_ = std::string_view(source).substr(at, length);
      const Words words = split(current_, punctuation);
      // NVRTC's atomicCAS leaves a byte behind that nothing reads.
      if (words.size() == 5 && words[3] == ".u8") {
        source.erase(at, length + 1);
        continue;
      }
      if (words.size() < 7 || words[3] != ".b8" || words[6] != "=") unknown();
      const std::size_t start = code_.tables.size();
      define(words[4], table_address + start);
      for (const std::string_view byte : std::span(words).subspan(7)) {
        code_.tables.push_back(static_cast<std::byte>(number(byte)));
      }
      code_.tables.resize(start + number(words[5]));
      source.erase(at, length + 1);
    }
  }

  void read_heading(const Words& words) {
    for (std::size_t n = 0; n + 1 < words.size(); ++n) {
      current_ = words[n];
      if (current_ == ".target") code_.arch = static_cast<int>(number(words[n + 1].substr(3)));
      if (current_ == ".entry") code_.entry = words[n + 1];
      if (current_ == ".maxntid") code_.most_units_per_cube = number(words[n + 1]);
      if (current_ == ".func" || current_ == ".const" || current_ == ".b8") unknown();
      if (current_ == ".param" && words[n + 1] != ".u64") unknown();
      if (words[n + 1].starts_with(code_.entry + "_param_")) {
        define(words[n + 1], 8 * code_.parameter_count++);
      }
    }
  }

  Operand operand(std::string_view word, Type type) {
    const bool is_number = word[0] == '-' || (word[0] >= '0' && word[0] <= '9');
    const auto found = slots_.find(word);
    if (found == slots_.end() && !is_number && !is_declared(word)) unknown();
    const u64 top = u64{1} << (type.width - 1);
    // A register that is read before it is written must not look like a useful zero.
    return {
        found != slots_.end() ? found->second : define(word, is_number ? number(word) : ~u64{0}),
        top | (top - 1), type.kind == Type::Kind::signed_integer ? top : 0};
  }

  /// `.reg .b32 %r<9>` declares %r0 and so on.
  bool is_declared(std::string_view word) const {
    const std::string_view family = word.substr(0, word.find_last_not_of("0123456789") + 1);
    return word == "_" || std::ranges::any_of(declared_, [&](std::string_view name) {
             return name == word ||
                    (name.ends_with('>') && name.substr(0, name.find('<')) == family);
           });
  }

  void read_directive(const Words& words) {
    if (words[0] == ".reg") {
      declared_.insert(declared_.end(), words.begin() + 2, words.end());
    } else if (words[0] == ".local" && words.size() == 6 && words[3] == ".b8") {
      define(words[4], code_.local_bytes);
      code_.local_bytes += ceil_div(number(words[5]), 16) * 16;
    } else if (words[0] == ".shared" && (words.size() == 5 || words[3] == ".b8")) {
      // An array that is only ever used at one index becomes a single number.
      define(words[4], code_.shared_bytes);
      code_.shared_bytes += words.size() == 5 ? 8 : ceil_div(number(words[5]), 8) * 8;
    } else if (words[0] != ".pragma") {
      unknown();
    }
  }

  void read_statement(Words words) {
    for (; !words.empty() && words[0].ends_with(':'); words.erase(words.begin())) {
      const std::string_view label = words[0].substr(0, words[0].size() - 1);
      if (!labels_.emplace(label, code_.statements.size()).second) unknown();
    }
    if (words.empty()) return;
    if (words[0].starts_with('.')) return read_directive(words);
    // Units run one after another, so there is nothing to order.
    if (words[0] == "membar.sys" || words[0] == "fence.sc.sys") return;
    Statement statement;
    if (words[0].starts_with('@')) {
      statement.expected = !words[0].starts_with("@!");
      statement.guard = operand(words[0].substr(statement.expected ? 1 : 2), {}).slot;
      words.erase(words.begin());
    }
    read_instruction(statement, words[0], {words.begin() + 1, words.end()});
    code_.statements.push_back(statement);
  }

  void read_instruction(Statement& statement, std::string_view opcode, const Words& operands) {
    if (opcode == "ret") return;
    // Units take turns here, so their stores are in order already.
    if (opcode == "bar.warp.sync") {
      statement.kind = Kind::branch;
      statement.offset = code_.statements.size() + 1;
      return;
    }
    if (opcode == "bra" || opcode == "bra.uni") {
      statement.kind = Kind::branch;
      branches_.emplace_back(code_.statements.size(), operands.at(0));
      return;
    }
    if (read_meeting(statement, opcode, operands)) {
      code_.waits = true;
      return;
    }
    // Newer targets spell out the default order.
    if (opcode.starts_with("atom.") && opcode.ends_with(".global.cas.b64") &&
        operands.size() == 4) {
      statement.kind = Kind::compare_and_swap;
      for (std::size_t n = 0; n < 4; ++n) statement.operands[n] = operand(operands[n], {});
      return;
    }
    std::string name;
    std::vector<Type> types;
    for (const std::string_view part : split(opcode, ".")) {
      if (const auto type = parse_type(part)) {
        types.push_back(*type);
      } else {
        name.append(name.empty() ? "" : ".").append(part);
      }
    }
    if (types.empty() || types.size() > 2) unknown();
    statement.to = types.front();
    statement.type = types.back();
    if (name.starts_with("ld.") || name.starts_with("st.")) {
      read_access(statement, name, operands);
    } else if (name.starts_with("atom.")) {
      read_atomic(statement, name, types, operands);
    } else if (name == "mov" && operands.size() > 2) {
      read_vector_move(statement, operands);
    } else if (const auto operation = find_operation(name, types)) {
      read_computation(statement, *operation, operands);
    } else {
      unknown();
    }
  }

  /// Only forms in which every unit of the cube or the plane takes part.
  bool read_meeting(Statement& statement, std::string_view opcode, Words operands) {
    const std::map<std::string_view, Kind> meetings{{"bar.sync", Kind::barrier},
                                                    {"shfl.sync.idx.b32", Kind::shuffle},
                                                    {"shfl.sync.bfly.b32", Kind::butterfly},
                                                    {"vote.sync.ballot.b32", Kind::ballot}};
    if (!meetings.contains(opcode)) return false;
    statement.kind = meetings.at(opcode);
    if (statement.kind == Kind::barrier && operands != Words{"0"}) unknown();
    // Nothing may use the predicate that says whether the source lane was in range.
    operands[0] = operands[0].substr(0, operands[0].find('|'));
    for (std::size_t n = 0; n < operands.size(); ++n) {
      statement.operands.at(n) = operand(operands[n], {.width = 32});
    }
    return true;
  }

  /// `atom.space.operation old, [address + offset], value`
  void read_atomic(Statement& statement, std::string_view name, std::span<const Type> types,
                   Words operands) {
    const Words parts = split(name, ".");
    const auto operation = find_operation(parts.back(), types);
    const bool is_shared = std::ranges::count(parts, "shared") != 0;
    if (operands.size() == 4) {
      statement.offset = number(operands[2]);
      operands.erase(operands.begin() + 2);
    }
    if (!operation || operands.size() != 3 ||
        (!is_shared && std::ranges::count(parts, "global") == 0))
      unknown();
    statement.kind = Kind::atomic;
    statement.compute = operation->compute;
    statement.space = is_shared ? Space::shared : Space::global;
    for (std::size_t n = 0; n < 3; ++n) {
      statement.operands[n] = operand(operands[n], n == 1 ? Type{} : statement.type);
    }
  }

  void read_computation(Statement& statement, Operation operation, const Words& operands) {
    if (operands.size() != operation.signature.size()) unknown();
    statement.kind = Kind::compute;
    statement.compute = operation.compute;
    const std::map<char, Type> types{{'t', statement.type},
                                     {'T', statement.to},
                                     {'w', {statement.type.kind, 2 * statement.type.width}},
                                     {'u', {.width = 32}},
                                     {'p', {.width = 1}}};
    for (std::size_t n = 0; n < operands.size(); ++n) {
      statement.operands[n] = operand(operands[n], types.at(operation.signature[n]));
    }
  }

  /// `mov.b64 word, {low, high}` or `mov.b64 {low, high}, word`.
  void read_vector_move(Statement& statement, Words operands) {
    const bool unpacks =
        current_.rfind('{') < static_cast<std::size_t>(operands[0].data() - current_.data());
    if (unpacks) std::ranges::rotate(operands, operands.end() - 1);
    statement.kind = unpacks ? Kind::unpack : Kind::pack;
    statement.elements = static_cast<int>(operands.size()) - 1;
    statement.operands[0] = operand(operands[0], statement.type);
    statement.type.width /= statement.elements;
    for (int n = 1; n <= statement.elements; ++n) {
      statement.operands.at(n) = operand(operands[n], statement.type);
    }
  }

  void read_access(Statement& statement, std::string_view name, Words operands) {
    statement.kind = name.starts_with("ld") ? Kind::load : Kind::store;
    if (name.ends_with(".v2") || name.ends_with(".v4")) {
      statement.elements = name.back() - '0';
      name.remove_suffix(3);
    }
    const std::map<std::string_view, Space> spaces{{"ld.global", Space::global},
                                                   {"ld.global.nc", Space::global},
                                                   {"st.global", Space::global},
                                                   {"ld.param", Space::param},
                                                   {"ld.local", Space::local},
                                                   {"ld.shared", Space::shared},
                                                   {"st.shared", Space::shared},
                                                   {"st.local", Space::local},
                                                   {"ld.volatile.global", Space::global},
                                                   {"st.volatile.global", Space::global}};
    if (!spaces.contains(name)) unknown();
    statement.space = spaces.at(name);
    if (statement.kind == Kind::load) {
      std::ranges::rotate(operands, operands.begin() + statement.elements);
    }
    if (std::ssize(operands) == statement.elements + 2) {
      statement.offset = number(operands[1]);
      operands.erase(operands.begin() + 1);
    }
    if (std::ssize(operands) != statement.elements + 1) unknown();
    for (std::size_t n = 0; n < operands.size(); ++n) {
      statement.operands[n] = operand(operands[n], n == 0 ? Type{} : statement.type);
    }
  }

  Code code_;
  std::string_view current_;
  Words declared_;
  std::map<std::string, u32, std::less<>> slots_;
  std::map<std::string_view, std::size_t> labels_;
  std::vector<std::pair<std::size_t, std::string_view>> branches_;
};

}  // namespace

std::optional<Type> parse_type(std::string_view suffix) {
  using enum Type::Kind;
  if (suffix == "pred") return Type{bits, 1};
  if (suffix == "f32" || suffix == "f64") return Type{real, suffix == "f32" ? 32 : 64};
  for (const int width : {8, 16, 32, 64}) {
    if (suffix.substr(1) != std::to_string(width)) continue;
    if (suffix[0] == 's') return Type{signed_integer, width};
    if (suffix[0] == 'u' || suffix[0] == 'b') return Type{bits, width};
  }
  return {};
}

Code parse(std::string_view text) { return Parser().parse(without_comments(text)); }

std::string inexact_opcode(std::string_view text) {
  const std::string code = without_comments(text);
  for (const std::string_view word : split(code, " \t\n;{}")) {
    const Words parts = split(word, ".");
    const auto has = [&](std::initializer_list<std::string_view> any) {
      return std::ranges::find_first_of(parts, any) != parts.end();
    };
    const bool contractible = has({"add", "sub", "mul", "mad"}) && !has({"rn"}) &&
                              has({"f16", "f16x2", "bf16", "bf16x2", "f32", "f32x2", "f64"});
    if (contractible || has({"approx", "ftz", "full"})) return std::string(word);
  }
  return {};
}

}  // namespace randjit::test::ptx
