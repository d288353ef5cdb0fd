#include "resolver.hpp"

#include <algorithm>
#include <numbers>

#include "limits.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit::expression {
namespace {

using detail::lowercase;
using detail::quoted;
using Kind = Syntax::Kind;
using Op = Node::Op;

constexpr std::array<std::pair<std::string_view, f64>, 5> constants{{
    {"pi", std::numbers::pi},
    {"e", std::numbers::e},
    {"inf", std::numeric_limits<f64>::infinity()},
    {"infinity", std::numeric_limits<f64>::infinity()},
    {"nan", std::numeric_limits<f64>::quiet_NaN()},
}};

std::string plain_name(std::string_view text, const std::string& origin) {
  const Syntax syntax = parse({std::string(text), origin});
  if (syntax.kind != Kind::name) syntax.where.reject("expected one name");
  return syntax.text;
}

void add_param(NamedFamily& family, std::string_view text, const std::string& origin) {
  const std::size_t equals = text.find('=');
  const std::string name = plain_name(text.substr(0, equals), origin);
  if (std::ranges::count(family.params, name) != 0) {
    detail::reject("{}: {} is declared twice; names must differ", origin, quoted(name));
  }
  family.params.push_back(name);
  family.defaults.emplace_back();
  if (equals == std::string_view::npos) return;
  const Location where{std::make_shared<const Source>(Source{std::string(text), origin}), equals};
  where.blame([&] { family.defaults.back() = parse_number(text.substr(equals + 1)); });
}

NamedFamily parse_definition(const Definition& definition) {
  const std::string name = plain_name(definition.name, "the name of a family");
  const std::string path = "families." + name.substr(0, 80);
  if (definition.params.size() > max_params) {
    detail::reject("{} has {} params; the limit is {}", path, definition.params.size(), max_params);
  }
  NamedFamily family{name, {}, {}, {}, parse({definition.expression, path + ".expression"})};
  for (const std::string& text : definition.params) {
    add_param(family, text, fmt::format("{}.params[{}]", path, family.params.size()));
  }
  for (const std::string& text : definition.constraints) {
    family.constraints.push_back(
        parse({text, fmt::format("{}.constraints[{}]", path, family.constraints.size())}));
  }
  return family;
}

}  // namespace

std::vector<NamedFamily> parse_definitions(std::span<const Definition> definitions) {
  if (definitions.size() > max_definitions) {
    detail::reject("there are {} families; the limit is {}", definitions.size(), max_definitions);
  }
  std::vector<NamedFamily> families;
  for (const Definition& definition : definitions) {
    NamedFamily family = parse_definition(definition);
    for (const NamedFamily& other : families) {
      if (lowercase(other.name) != lowercase(family.name)) continue;
      detail::reject("family {} is defined twice; names must differ", quoted(family.name));
    }
    families.push_back(std::move(family));
  }
  return families;
}

Resolver::Resolver(std::span<const NamedParam> params, std::span<const NamedFamily> families,
                   bool bakes_data)
    : params_(params), families_(families), bakes_data_(bakes_data), param_nodes_(params.size()) {}

Id Resolver::program(const Syntax& syntax) {
  const bool is_block = syntax.kind == Kind::block;
  const Syntax& last = is_block ? syntax.parts.back() : syntax;
  for (const Syntax& part : std::span(syntax.parts).first(is_block ? syntax.parts.size() - 1 : 0)) {
    statement(part);
  }
  Node results{.op = Op::results, .sort = Sort::real, .where = last.where};
  if (last.kind == Kind::several) {
    if (last.parts.size() > max_results) {
      last.where.reject("there are {} results; the limit is {}", last.parts.size(), max_results);
    }
    for (const Syntax& part : last.parts) results.inputs.push_back(value(part));
  } else if (last.kind == Kind::loop || (is_block && !last.label.empty())) {
    statement(last);
    results.inputs = paths_;
  } else {
    return value(last);
  }
  return graph_.add(std::move(results));
}

Id Resolver::value(const Syntax& syntax) {
  if (++terms_ > max_expanded_terms) {
    syntax.where.reject("an expression is limited to {} terms, with its families written out",
                        max_expanded_terms);
  }
  if (++depth_ > max_expanded_nesting) {
    syntax.where.reject("nesting is limited to {} levels, with families written out",
                        max_expanded_nesting);
  }
  const Id id = resolve(syntax);
  --depth_;
  return id;
}

Id Resolver::resolve(const Syntax& syntax) {
  const std::vector<Syntax>& parts = syntax.parts;
  switch (syntax.kind) {
    case Kind::number: return graph_.constant(syntax.number, syntax.where);
    case Kind::name: return name(syntax);
    case Kind::list: return list(syntax);
    case Kind::call: return call(syntax);
    case Kind::prefix:
      return graph_.apply(find_operator(syntax.text, 1), {value(parts[0])}, syntax.where);
    case Kind::chain: return chain(syntax);
    case Kind::comparisons: return comparisons(syntax);
    case Kind::conditional: return choice(parts[1], parts[0], parts[2], syntax.where);
    case Kind::element: return element(syntax);
    case Kind::several:
      syntax.where.reject("several values stand here; only an expression's result can be several");
    case Kind::loop:
    case Kind::yield:
    case Kind::block: break;
  }
  return block(syntax);
}

std::optional<std::size_t> Resolver::find_param(std::string_view name) const {
  auto found = std::ranges::find(params_, name, &NamedParam::name);
  // `X` and `x` may well be different things, so one letter must match exactly.
  if (found == params_.end() && name.size() > 1) {
    found = std::ranges::find(params_, lowercase(name),
                              [](const NamedParam& param) { return lowercase(param.name); });
  }
  if (found == params_.end()) return {};
  return found - params_.begin();
}

Id Resolver::name(const Syntax& syntax) {
  if (const auto found = scope_.find(syntax.text); found != scope_.end()) return found->second;
  if (const auto n = callers_.empty() ? find_param(syntax.text) : std::nullopt) {
    if (!param_nodes_[*n]) {
      param_nodes_[*n] = graph_.slot({.param = n, .name = syntax.text}, syntax.where);
    }
    return *param_nodes_[*n];
  }
  const std::string lower = lowercase(syntax.text);
  for (const auto& [name, number] : constants) {
    if (name == (lower.size() == 1 ? syntax.text : lower))
      return graph_.constant(number, syntax.where);
  }
  if (lower != "true" && lower != "false") reject_name(syntax);
  return graph_.add({.op = Op::constant,
                     .sort = Sort::boolean,
                     .where = syntax.where,
                     .number = lower == "true" ? 1 : 0});
}

void Resolver::reject_name(const Syntax& syntax) const {
  if (ended_names_.contains(syntax.text)) {
    syntax.where.reject("{} has a value only inside its loop; give it one before the loop too",
                        quoted(syntax.text));
  }
  std::vector<std::string_view> known;
  for (const NamedParam& param : callers_.empty() ? params_ : params_.first(0)) {
    known.emplace_back(param.name);
  }
  for (const auto& entry : scope_) {
    if (known.size() < 2 * max_params) known.emplace_back(entry.first);
  }
  if (!known.empty()) syntax.where.reject_unknown("name", syntax.text, known);
  syntax.where.reject("{} has no value; give it one as a parameter{}", quoted(syntax.text),
                      built_in(syntax.text) != nullptr ? ", or add () to draw from it" : "");
}

Id Resolver::list(const Syntax& syntax) {
  Node node{.op = Op::list, .sort = Sort::real, .where = syntax.where};
  for (const Syntax& part : syntax.parts) node.inputs.push_back(value(part));
  return graph_.add(std::move(node));
}

Id Resolver::chain(const Syntax& syntax) {
  Id left = value(syntax.parts[0]);
  for (const Syntax& part : std::span(syntax.parts).subspan(1)) {
    left = graph_.apply(find_operator(part.label, 2), {left, value(part)}, part.label_location());
  }
  return left;
}

Id Resolver::comparisons(const Syntax& syntax) {
  Id left = value(syntax.parts[0]);
  std::optional<Id> all;
  for (const Syntax& part : std::span(syntax.parts).subspan(1)) {
    const Id right = value(part);
    const Location where = part.label_location();
    const Id holds = graph_.apply(find_operator(part.label, 2), {left, right}, where);
    all = all ? graph_.apply(find_operator("and", 2), {*all, holds}, where) : holds;
    left = right;
  }
  return *all;
}

Id Resolver::choice(const Syntax& condition, const Syntax& if_true, const Syntax& if_false,
                    const Location& where) {
  const std::array ids{value(condition), value(if_true), value(if_false)};
  return graph_.choose(ids[0], ids[1], ids[2], where);
}

Id Resolver::block(const Syntax& syntax) {
  for (const Syntax& part : std::span(syntax.parts).first(syntax.parts.size() - 1)) statement(part);
  if (syntax.parts.back().kind == Kind::loop) statement(syntax.parts.back());
  return value(syntax.parts.back());
}

}  // namespace randjit::expression
