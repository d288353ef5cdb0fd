#include "randjit/distributions/expression.hpp"

#include <algorithm>
#include <mutex>

#include "arguments.hpp"
#include "data.hpp"
#include "derivative/tangents.hpp"
#include "limits.hpp"
#include "lower.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/fork.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/core/detail/recent.hpp"
#include "randjit/distributions/detail/names_of.hpp"
#include "resolver.hpp"

namespace randjit {
namespace expression {
namespace {

using Kind = Syntax::Kind;
using Op = Node::Op;

/// A list that was written out as an argument.
struct Array {
  std::vector<f64> numbers;
  Dims shape;
};

/// An argument of the family: the caller's parameter, a literal, or an array.
struct Given {
  Argument slot;
  std::shared_ptr<const Array> array{};
};

/// A text, ready for the values of its parameters.
struct Parsed {
  Family family;
  Location where;
  std::vector<Given> in_order{};
  /// Under `Argument::name`. Only a lone call has these.
  std::vector<Given> named{};
  /// It holds only while these parameters are the same.
  ParamLists lists{};
  /// Null for a lone call.
  std::shared_ptr<const Graph> graph{};
  std::set<std::size_t> whole_params{};
};

struct Caches {
  static constexpr std::size_t most_entries = 1024;

  detail::Recent<std::shared_ptr<const Parsed>> by_text{most_entries};
  detail::Recent<Family> by_structure{most_entries};
};

std::mutex mutex;
constinit std::optional<Caches> caches;

template <class Use>
auto with_caches(Use use) {
  const detail::ForkBarrier barrier;
  const std::lock_guard lock(mutex);
  if (!caches) caches.emplace();
  return use(*caches);
}

void flatten(const GraphBuilder& graph, Id id, std::size_t axis, Array& array) {
  const Node& node = graph[id];
  if (axis == array.shape.size()) {
    if (node.op != Op::constant) node.where.reject("a list here must hold plain numbers");
    return array.numbers.push_back(node.number.real());
  }
  if (node.op != Op::list || std::ssize(node.inputs) != array.shape[axis]) {
    node.where.reject("expected a list of {}, like the first", array.shape[axis]);
  }
  for (const Id input : node.inputs) flatten(graph, input, axis + 1, array);
}

std::shared_ptr<const Array> array_of(const GraphBuilder& graph, Id list) {
  const auto array = std::make_shared<Array>();
  for (Id id = list; graph[id].op == Op::list; id = graph[id].inputs[0]) {
    if (graph[id].inputs.empty()) graph[id].where.reject("a list needs at least one number");
    array->shape.push_back(std::ssize(graph[id].inputs));
  }
  flatten(graph, list, 0, *array);
  return array;
}

void require_known_label(const Family& family, const Syntax& argument) {
  const auto names = detail::names_of(family.spec().params, &Param::name);
  argument.label_location().blame(
      [&] { detail::find_name(family.name() + " parameter", argument.label, names); });
}

/// A built-in family whose arguments are all numbers, lists or names. It takes the other parameters
/// too.
std::optional<Parsed> lone_call(const Syntax& call, std::span<const NamedParam> params,
                                std::span<const NamedFamily> families) {
  Resolver resolver(params, families);
  const Family* family = resolver.built_in(call.text);
  if (family == nullptr) return {};
  Parsed parsed{*family, call.where};
  std::vector<std::shared_ptr<const Array>> arrays;
  for (const Syntax& argument : call.parts) {
    if (!argument.label.empty()) require_known_label(*family, argument);
    const Id id = resolver.value(argument);
    const Node& node = resolver.graph()[id];
    if (node.op != Op::constant && node.op != Op::slot && node.op != Op::list) return {};
    Given given{node.op == Op::slot ? resolver.graph().slot_of(id)
                                    : Argument{.literal = node.number}};
    given.slot.name = argument.label;
    if (node.op == Op::list) arrays.push_back(given.array = array_of(resolver.graph(), id));
    (argument.label.empty() ? parsed.in_order : parsed.named).push_back(std::move(given));
  }
  for (std::size_t n = 0; n < params.size(); ++n) {
    if (!resolver.is_used(n)) parsed.named.push_back({{.param = n, .name = params[n].name}});
  }
  // A Distribution borrows its tensors but holds its family, so that is what owns the arrays.
  if (!arrays.empty()) {
    parsed.family = family->checked_by([arrays](std::span<const ParamValue>, DType) {});
  }
  if (call.kind == Kind::name) parsed.where.source = nullptr;
  return parsed;
}

/// `name` as `name(a=a, b=b)`, for the parameters a and b.
Syntax called_with(Syntax name, std::span<const NamedParam> params) {
  name.kind = Kind::call;
  for (const NamedParam& param : params) {
    name.parts.push_back({.kind = Kind::name,
                          .where = name.where,
                          .text = param.name,
                          .label = param.name,
                          .label_offset = name.where.offset});
  }
  return name;
}

/// A lone call, with the parameters that it takes from outside among its arguments.
Syntax written_out(Syntax call, const Parsed& parsed, std::span<const NamedParam> params) {
  if (parsed.family.spec().event && parsed.family.name() != "categorical") {
    detail::reject("{} takes or gives arrays, and has no derivative element by element",
                   parsed.family.name());
  }
  const auto in_text =
      std::ranges::count_if(call.parts, [](const Syntax& part) { return !part.label.empty(); });
  std::vector<NamedParam> outside;
  for (const Given& given : std::span(parsed.named).subspan(in_text))
    outside.push_back(params[given.slot.param.value_or(0)]);
  return called_with(std::move(call), outside);
}

void require_all_used(const Resolver& resolver, std::span<const NamedParam> params) {
  for (std::size_t n = 0; n < params.size(); ++n) {
    if (resolver.is_used(n)) continue;
    const bool repeated = resolver.find_param(params[n].name) != n;
    detail::reject("parameter {} {}; remove it", detail::quoted(params[n].name),
                   repeated ? "is given twice" : "is not a free name of the expression");
  }
}

Family shared_family(const std::shared_ptr<const Graph>& graph) {
  const std::string key = structure_of(*graph);
  Family fresh = lower(graph);
  return with_caches([&](Caches& all) {
    if (const Family* known = all.by_structure.find(key)) return *known;
    all.by_structure.assign(key, fresh);
    return fresh;
  });
}

Parsed analyse(std::string_view spec, std::span<const NamedParam> params,
               std::span<const Definition> definitions, bool bakes_data) {
  if (params.size() > max_params) {
    detail::reject("there are {} parameters; the limit is {}", params.size(), max_params);
  }
  const std::vector<NamedFamily> families = parse_definitions(definitions);
  std::string text(spec);
  const std::optional<std::string> differentiated = take_grad_prefix(text);
  Syntax syntax = parse({std::move(text)});
  if (syntax.kind == Kind::name || syntax.kind == Kind::call) {
    if (auto parsed = lone_call(syntax, params, families)) {
      if (!differentiated) return *parsed;
      syntax = written_out(std::move(syntax), *parsed, params);
    }
  }
  Resolver resolver(params, families, bakes_data);
  if (syntax.kind == Kind::name && resolver.is_own_distribution(syntax.text)) {
    syntax = called_with(std::move(syntax), params);
  } else if (syntax.kind == Kind::name && !resolver.find_param(syntax.text)) {
    detail::reject_unknown("distribution", syntax.text, resolver.distribution_names());
  }
  Graph finished = resolver.graph().finish(resolver.program(syntax));
  if (differentiated) {
    const std::size_t number = detail::find_name("parameter to differentiate in", *differentiated,
                                                 detail::names_of(params, &NamedParam::name));
    if (resolver.whole_params().contains(number)) {
      detail::reject("{} is read as a table or a list, and those have no derivative; hold it fixed",
                     *differentiated);
    }
    mark_moving(finished, number, *differentiated);
  }
  const auto graph = std::make_shared<const Graph>(std::move(finished));
  require_tables_indexed(*graph);
  require_all_used(resolver, params);

  return {.family = checked_family(shared_family(graph), graph),
          .where = {},
          .lists = resolver.param_lists(),
          .graph = graph,
          .whole_params = resolver.whole_params()};
}

/// All that `analyse` depends on, but for lists.
std::string text_key(std::string_view spec, std::span<const NamedParam> params,
                     std::span<const Definition> definitions) {
  std::string key;
  const auto add = [&](char role, std::string_view text) {
    key.append(std::to_string(text.size())).append(1, role).append(text);
  };
  add('s', spec);
  for (const NamedParam& param : params) add('n', param.name);
  for (const Definition& definition : definitions) {
    add('f', definition.name);
    for (const std::string& text : definition.params) add('p', text);
    for (const std::string& text : definition.constraints) add('c', text);
    add('e', definition.expression);
  }
  return key;
}

Distribution bind(const Parsed& parsed, std::span<const NamedParam> params) {
  if (parsed.graph) return bind_graph(parsed.family, parsed.graph, params);
  const auto value_of = [&](const Given& argument) {
    const auto& [slot, array] = argument;
    if (array) return ParamValue(TensorRef::of(array->numbers, array->shape));
    return slot.param ? params[*slot.param].value : ParamValue(slot.literal);
  };
  std::vector<ParamValue> in_order;
  in_order.reserve(parsed.family.spec().params.size());
  for (const Given& argument : parsed.in_order) in_order.push_back(value_of(argument));
  std::vector<NamedParam> named;
  named.reserve(parsed.named.size());
  for (const Given& argument : parsed.named) {
    named.push_back({argument.slot.name, value_of(argument)});
  }
  if (!parsed.where.source) return parsed.family.bind(std::move(in_order), named);
  std::optional<Distribution> bound;
  parsed.where.blame([&] { bound = parsed.family.bind(std::move(in_order), named); });
  return std::move(*bound);
}

std::shared_ptr<const Parsed> parsed_text(std::string_view spec, std::span<const NamedParam> params,
                                          std::span<const Definition> families) {
  const std::string key = text_key(spec, params, families);
  auto parsed = with_caches([&](Caches& all) {
    const auto* known = all.by_text.find(key);
    return known != nullptr ? *known : nullptr;
  });
  const auto is_current = [&](const auto& list) {
    return read_list(params[list.first], max_data_points) == list.second;
  };
  if (!parsed || !std::ranges::all_of(parsed->lists, is_current)) {
    parsed = std::make_shared<const Parsed>(analyse(spec, params, families, false));
    with_caches([&](Caches& all) { all.by_text.assign(key, parsed); });
  }
  return parsed;
}

}  // namespace
}  // namespace expression

Distribution parse_distribution(std::string_view spec, std::span<const NamedParam> params,
                                std::span<const Definition> families) {
  const detail::DefaultFloatEnv float_env;
  return expression::bind(*expression::parsed_text(spec, params, families), params);
}

Value draw(std::string_view spec, const KeyArg& key, Value position, DType dtype,
           const std::vector<NamedValue>& params, Engine engine) {
  detail::TracedParams traced;
  std::vector<NamedParam> named;
  named.reserve(params.size());
  for (const auto& [name, value] : params) named.push_back({name, traced.stand_in(value)});
  const Distribution distribution = [&] {
    const detail::SuspendTrace on_the_host;
    return parse_distribution(spec, named);
  }();
  return traced.draw(distribution, key, position, dtype, engine);
}

Distribution detail::parse_with_data_compiled_in(std::string_view spec,
                                                 std::span<const NamedParam> params,
                                                 std::span<const Definition> families) {
  const DefaultFloatEnv float_env;
  return expression::bind(expression::analyse(spec, params, families, true), params);
}

std::vector<std::string> list_params(std::string_view spec, std::span<const NamedParam> params) {
  const detail::DefaultFloatEnv float_env;
  const auto parsed = expression::parsed_text(spec, params, {});
  std::vector<std::string> names;
  names.reserve(parsed->whole_params.size());
  for (const std::size_t n : parsed->whole_params) names.push_back(params[n].name);
  return names;
}

Scalar parse_number(std::string_view text) {
  using namespace expression;
  const detail::DefaultFloatEnv float_env;
  const Syntax syntax = parse({std::string(text)});
  Resolver resolver({}, {});
  const Node& node = resolver.graph()[resolver.value(syntax)];
  if (node.op != Node::Op::constant) syntax.where.reject("expected a number");
  return node.number;
}

}  // namespace randjit
