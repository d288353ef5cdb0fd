// The Resolver's handling of calls.

#include <algorithm>
#include <utility>

#include "limits.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/detail/names_of.hpp"
#include "randjit/distributions/registry.hpp"
#include "resolver.hpp"
#include "samplers.hpp"

namespace randjit::expression {
namespace {

using detail::lowercase;
using detail::quoted;
using Op = Node::Op;
using Names = std::vector<std::string_view>;

constexpr auto special_forms = std::to_array<std::string_view>(
    {"where", "mixture", "propose", "stochastic_round", "int", "len"});

/// Each parameter's argument. Those for which `optional(n)` holds may be null.
std::vector<const Syntax*> match_where(const Syntax& call, const Names& params,
                                       FunctionRef<bool(std::size_t)> optional) {
  std::vector<const Syntax*> arguments(params.size());
  for (std::size_t given = 0; given < call.parts.size(); ++given) {
    const Syntax& part = call.parts[given];
    std::size_t n = given;
    if (!part.label.empty()) {
      part.label_location().blame(
          [&] { n = detail::find_name(call.text + " parameter", part.label, params); });
    } else if (n >= params.size()) {
      part.where.reject("{} got {} parameters; it takes {} ({})", call.text, call.parts.size(),
                        params.size(), detail::comma_list(params));
    }
    if (arguments[n] != nullptr) {
      part.label_location().reject("{} got {} twice; give it once", call.text, params[n]);
    }
    arguments[n] = &part;
  }
  for (std::size_t n = 0; n < params.size(); ++n) {
    if (arguments[n] != nullptr || optional(n)) continue;
    call.where.reject("{} lacks {}, which has no default", call.text, params[n]);
  }
  return arguments;
}

std::optional<DType> cast_type(std::string_view name) {
  if (name == "int") return DType::i64;
  for (const DType type : all_dtypes) {
    if (name == name_of(type)) return type;
  }
  return {};
}

Sort sort_of(Outcome outcome) {
  if (outcome == Outcome::continuous) return Sort::real;
  return outcome == Outcome::boolean ? Sort::boolean : Sort::integer;
}

const Syntax* find_label(const Syntax& call, std::string_view label) {
  const auto found = std::ranges::find(call.parts, label, &Syntax::label);
  return found == call.parts.end() ? nullptr : &*found;
}

}  // namespace

std::vector<const Syntax*> match(const Syntax& call, const Names& params, std::size_t required) {
  return match_where(call, params, [&](std::size_t n) { return n >= required; });
}

const NamedFamily* Resolver::find_named(std::string_view name) const {
  const auto found = std::ranges::find(
      families_, lowercase(name), [](const NamedFamily& family) { return lowercase(family.name); });
  return found == families_.end() ? nullptr : &*found;
}

const Family* Resolver::built_in(std::string_view name) const {
  const std::span all = registered_families();
  const auto found = std::ranges::find(all, lowercase(name), &Family::name);
  return found == all.end() || find_named(name) != nullptr ? nullptr : &*found;
}

bool Resolver::is_own_distribution(std::string_view name) const {
  const std::string lower = lowercase(name);
  return find_named(name) != nullptr || lower == "histogram" || lower == "quantiles";
}

std::vector<std::string_view> Resolver::distribution_names() const {
  Names names;
  for (const NamedFamily& family : families_) names.emplace_back(family.name);
  for (const Family& family : registered_families()) names.emplace_back(family.name());
  names.insert(names.end(), {"histogram", "quantiles"});
  return names;
}

Id Resolver::call(const Syntax& call) {
  if (const NamedFamily* family = find_named(call.text)) return named_call(*family, call);
  if (const Family* family = built_in(call.text)) return built_in_call(*family, call);
  const std::string name = lowercase(call.text);
  if (name == "mixture") return mixture(call);
  if (name == "histogram" || name == "quantiles") return data(call, name == "histogram");
  if (name == "len") return length(call);
  if (name == "propose") return proposal(call);
  if (name == "stochastic_round") return stochastic_round(call);
  if (name == "where") {
    const Arguments arguments = match(call, {"condition", "x", "y"}, 3);
    return choice(*arguments[0], *arguments[1], *arguments[2], call.where);
  }
  if (const auto type = cast_type(name)) {
    return graph_.cast(*type, value(*match(call, {"x"}, 1)[0]), call.where);
  }
  const std::span functions = named_functions();
  const auto function = std::ranges::find(functions, name, &Function::name);
  if (function == functions.end()) reject_call(call);
  std::vector<Id> inputs;
  for (const Syntax* argument : match(call, function->params, function->params.size())) {
    inputs.push_back(value(*argument));
  }
  return graph_.apply(*function, std::move(inputs), call.where);
}

void Resolver::reject_call(const Syntax& call) const {
  Names known = distribution_names();
  known.insert(known.end(), special_forms.begin(), special_forms.end());
  for (const Function& function : named_functions()) known.push_back(function.name);
  for (const DType type : all_dtypes) known.push_back(name_of(type));
  call.where.reject_unknown("distribution or function", call.text, known);
}

void Resolver::require_another_draw(const Location& where) const {
  if (sites_ + epilogues_ >= max_draws)
    where.reject("an expression is limited to {} draws", max_draws);
}

u32 Resolver::next_site(const Location& where) {
  require_another_draw(where);
  return sites_++;
}

Id Resolver::draw(const Family& family, std::vector<Id> inputs, const Location& where,
                  std::vector<std::string> words) {
  const Sort sort = sort_of(family.spec().outcome);
  return graph_.add({.op = Op::draw,
                     .sort = sort,
                     .where = where,
                     .inputs = std::move(inputs),
                     .index = next_site(where),
                     .family = family,
                     .words = std::move(words),
                     .loop = current_loop(),
                     .random = true,
                     .fractional = sort == Sort::real});
}

Id Resolver::built_in_call(const Family& family, const Syntax& call) {
  if (family.name() == "categorical") return categorical(call);
  if (family.spec().event) {
    call.where.reject(
        "{} takes or gives arrays, so it must stand alone, with numbers, lists or names as "
        "arguments",
        family.name());
  }
  const std::vector<Param>& params = family.spec().params;
  const Names names = detail::names_of(params, &Param::name);
  const Arguments arguments =
      match_where(call, names, [&](std::size_t n) { return params[n].default_value.has_value(); });
  std::vector<Id> inputs;
  for (std::size_t n = 0; n < params.size(); ++n) {
    inputs.push_back(
        arguments[n] != nullptr
            ? graph_.passed(value(*arguments[n]), is_integer(params[n].type_for(DType::i64)))
            : graph_.constant(*params[n].default_value, call.where));
  }
  return draw(family, std::move(inputs), call.where);
}

Id Resolver::named_call(const NamedFamily& family, const Syntax& call) {
  if (std::ranges::count(callers_, &family) != 0) {
    call.where.reject("{} calls itself, which a family may not do", quoted(family.name));
  }
  const Arguments arguments =
      match_where(call, {family.params.begin(), family.params.end()},
                  [&](std::size_t n) { return family.defaults[n].has_value(); });
  Scope inner;
  std::vector<Id> params;
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    params.push_back(graph_.passed(arguments[n] != nullptr
                                       ? value(*arguments[n])
                                       : graph_.constant(*family.defaults[n], call.where)));
    inner.emplace(family.params[n], params.back());
  }
  Scope outer = std::move(scope_);
  callers_.push_back(&family);
  std::vector<Id> guarded(1);
  for (const Syntax& constraint : family.constraints) {
    scope_ = inner;
    Node node{
        .op = Op::requirement,
        .sort = Sort::boolean,
        .where = call.where,
        .inputs = {value(constraint)},
        .words = {fmt::format("{} needs {}", family.name, quoted(constraint.where.source->text))}};
    if (graph_[node.inputs[0]].sort != Sort::boolean) {
      constraint.where.reject("a constraint must be a condition, such as scale > 0");
    }
    for (std::size_t n = 0; n < params.size(); ++n) {
      if (graph_[params[n]].op != Op::slot) continue;
      node.inputs.push_back(params[n]);
      node.words.push_back(family.params[n]);
    }
    guarded.push_back(graph_.add(std::move(node)));
  }
  scope_ = std::move(inner);
  guarded[0] = value(family.body);
  callers_.pop_back();
  scope_ = std::move(outer);
  if (family.constraints.empty()) return guarded[0];
  return graph_.add({.op = Op::guarded,
                     .sort = graph_[guarded[0]].sort,
                     .where = call.where,
                     .inputs = guarded,
                     .fractional = graph_[guarded[0]].fractional});
}

Id Resolver::mixture(const Syntax& call) {
  const Arguments arguments = match(call, {"weights", "components"}, 2);
  std::vector<Id> weights = elements(value(*arguments[0]), *arguments[0]);
  const std::vector<Id> components = elements(value(*arguments[1]), *arguments[1]);
  if (components.empty() || components.size() > max_params || weights.size() != components.size()) {
    call.where.reject(
        "mixture has {} weights and {} components; it needs as many of each, from 1 to {}",
        weights.size(), components.size(), max_params);
  }
  for (Id& weight : weights) weight = graph_.passed(weight);
  const Id chosen = draw(component_choice(components.size()), std::move(weights), call.where);
  return picked(components, chosen, call.where);
}

u32 Resolver::attempts(const Syntax& call) {
  u32 count = default_attempts;
  if (const Syntax* given = find_label(call, "max_attempts")) {
    const Node& node = graph_[value(*given)];
    if (node.op != Op::constant || !node.number.fits(DType::u16) || node.number.real() == 0) {
      given->where.reject("max_attempts must be a whole number from 1 to {}, written out",
                          max_attempts);
    }
    count = static_cast<u32>(node.number.real());
  }
  if (proposals_.size() >= max_nested_proposals) {
    call.where.reject("proposals nest at most {} deep", max_nested_proposals);
  }
  if (!proposals_.empty() && proposals_.back().second * count > max_nested_attempts) {
    call.where.reject(
        "nested proposals allow {} x {} attempts; set max_attempts to keep that within {}",
        proposals_.back().second, count, max_nested_attempts);
  }
  return count;
}

Id Resolver::proposal(const Syntax& call) {
  const u32 count = attempts(call);
  const u32 body = ++loops_;
  proposals_.emplace_back(body, count);
  Scope outer = scope_;
  Scope given;
  std::optional<Id> first;
  for (const Syntax& part : call.parts) {
    if (part.label.empty()) part.where.reject("propose takes named values, as in x=uniform()");
    if (part.label == "max_attempts") continue;
    const Id id = value(part);
    if (!given.emplace(part.label, id).second) {
      part.label_location().reject("propose got {} twice; give it once", quoted(part.label));
    }
    scope_.insert_or_assign(part.label, id);
    if (!first && part.label != "accept") first = id;
  }
  scope_ = std::move(outer);
  proposals_.pop_back();
  if (!first || !given.contains("accept")) {
    call.where.reject(
        "propose needs a value and a condition, as in propose(x=normal(), accept=x > 0)");
  }
  const Id accept = given.at("accept");
  if (graph_[accept].sort != Sort::boolean || graph_[accept].loop != body) {
    find_label(call, "accept")
        ->where.reject("accept must be a condition on a draw made inside propose");
  }
  const Id result = given.contains("result") ? given.at("result") : *first;
  return graph_.add({.op = Op::proposal,
                     .sort = graph_[result].sort,
                     .where = call.where,
                     .inputs = {result, accept},
                     .number = count,
                     .index = next_site(call.where),
                     .loop = current_loop(),
                     .body = body,
                     .fractional = graph_[result].fractional});
}

Id Resolver::stochastic_round(const Syntax& call) {
  const Arguments arguments = match(call, {"x", "dtype"}, 1);
  std::optional<DType> dtype;
  if (const Syntax* given = arguments[1]) {
    if (given->kind == Syntax::Kind::name)
      given->where.blame([&] { dtype = parse_dtype(given->text); });
    if (!dtype || !is_half(*dtype))
      given->where.reject("dtype must be bf16 or f16, or f8e4m3fn or f8e5m2");
  }
  const Id input = value(*arguments[0]);
  require_another_draw(call.where);
  return graph_.add({.op = Op::round,
                     .sort = Sort::real,
                     .where = call.where,
                     .inputs = {input},
                     .index = epilogues_++,
                     .dtype = dtype,
                     .loop = current_loop(),
                     .random = true,
                     .fractional = true});
}

}  // namespace randjit::expression
