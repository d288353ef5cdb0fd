// The Resolver's handling of lists and tables: their elements, and distributions given as data.

#include "data.hpp"
#include "data_tables.hpp"
#include "limits.hpp"
#include "randjit/core/detail/names.hpp"
#include "resolver.hpp"
#include "samplers.hpp"

namespace randjit::expression {

using Op = Node::Op;

std::optional<std::size_t> Resolver::param_at(Id id) const {
  if (graph_[id].op != Op::slot || graph_.slot_of(id).part != Part::whole) return {};
  return graph_.slot_of(id).param;
}

Id Resolver::part_of(std::size_t param, Part part, std::size_t axis, const Location& where) {
  whole_params_.insert(param);
  const auto [found, is_new] = parts_.try_emplace({param, part, axis});
  if (!is_new) return found->second;
  const Id slot = graph_.slot(
      {.param = param, .name = params_[param].name, .type = DType::i64, .part = part, .axis = axis},
      where);
  return found->second = slot;
}

Id Resolver::picked(std::span<const Id> choices, Id number, const Location& where) {
  Id result = choices.back();
  // The last is tested too when it stands alone, so that the number is still checked.
  for (std::size_t n = std::max<std::size_t>(choices.size() - 1, 1); n-- > 0;) {
    const Id own = graph_.constant(static_cast<i64>(n), where);
    const Id is_chosen = graph_.apply(find_operator("==", 2), {number, own}, where);
    result = graph_.choose(is_chosen, choices[n], result, where);
  }
  return result;
}

Id Resolver::element(const Syntax& syntax) {
  const Location& where = syntax.where;
  const Id base = value(syntax.parts[0]);
  std::vector<Id> indices;
  for (const Syntax& part : std::span(syntax.parts).subspan(1)) indices.push_back(value(part));
  const auto checked = [&](std::size_t axis, Id extent, const std::string& name) {
    return graph_.add({.op = Op::index,
                       .sort = Sort::integer,
                       .where = syntax.parts[axis + 1].where,
                       .inputs = {indices[axis], extent},
                       .words = {name}});
  };

  if (const auto param = param_at(base)) {
    Node node{.op = Op::element,
              .sort = Sort::real,
              .where = where,
              .inputs = {part_of(*param, Part::table, indices.size(), where),
                         part_of(*param, Part::origin, 0, where)}};
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      const Id extent = part_of(*param, Part::extent, axis, where);
      node.inputs.push_back(checked(axis, extent, params_[*param].name));
      node.inputs.push_back(part_of(*param, Part::stride, axis, where));
    }
    return graph_.add(std::move(node));
  }

  // A list that is written out is a chain of choices on each axis.
  const std::function<Id(Id, std::size_t)> choose = [&](Id list, std::size_t axis) {
    if (axis == indices.size()) return list;
    if (graph_[list].op != Op::list || graph_[list].inputs.empty()) {
      where.reject(
          "only a parameter, or a list with as many axes as there are indices, can be indexed");
    }
    std::vector<Id> choices = graph_[list].inputs;
    if ((terms_ += choices.size()) > max_expanded_terms) {
      where.reject("this list is too long to write out; pass it as a parameter");
    }
    for (Id& choice : choices) choice = choose(choice, axis + 1);
    const Id extent = graph_.constant(std::ssize(choices), where);
    return picked(choices, checked(axis, extent, "a list"), where);
  };
  return choose(base, 0);
}

Id Resolver::length(const Syntax& call) {
  const Id id = value(*match(call, {"table"}, 1)[0]);
  if (graph_[id].op == Op::list) return graph_.constant(std::ssize(graph_[id].inputs), call.where);
  const auto param = param_at(id);
  if (!param) call.where.reject("len takes a list, or a parameter that is a table");
  return graph_.cast(DType::i64, part_of(*param, Part::extent, 0, call.where), call.where);
}

std::vector<Id> Resolver::elements(Id id, const Syntax& syntax) {
  if (graph_[id].op == Op::list) return graph_[id].inputs;
  const auto param = param_at(id);
  if (!param) syntax.where.reject("expected a list, such as [1, 2, 3]");
  whole_params_.insert(*param);
  syntax.where.blame([&] { param_lists_[*param] = read_list(params_[*param], max_data_points); });
  std::vector<Id> ids;
  for (const f64 number : param_lists_[*param])
    ids.push_back(graph_.constant(number, syntax.where));
  return ids;
}

std::vector<f64> Resolver::numbers(Id id, const Syntax& syntax) {
  std::vector<f64> values;
  for (const Id each : elements(id, syntax)) {
    if (graph_[each].op != Op::constant) {
      graph_[each].where.reject("data must be plain numbers, or one parameter that holds the list");
    }
    values.push_back(graph_[each].number.real());
  }
  return values;
}

DataSource::List Resolver::list_of(Id id, const Syntax& syntax) {
  const auto param = param_at(id);
  if (!param) return numbers(id, syntax);
  whole_params_.insert(*param);
  return *param;
}

Id Resolver::draw_from_table(DataSource source, const Family& family) {
  const Location where = source.where;
  std::vector<std::string> words{std::to_string(source.lists.size())};
  const std::size_t number = graph_.add_data(std::move(source));
  std::vector<Id> inputs;
  for (const Part part : {Part::table, Part::count, Part::first, Part::last}) {
    inputs.push_back(graph_.slot({.name = fmt::format("({}'s data)", family.name()),
                                  .type = part == Part::count ? DType::i64 : DType::f64,
                                  .part = part,
                                  .data = number},
                                 where));
  }
  return draw(family, std::move(inputs), where, std::move(words));
}

Id Resolver::data(const Syntax& call, bool is_histogram) {
  Arguments arguments = is_histogram ? match(call, {"edges", "weights"}, 2)
                                     : match(call, {"values", "probabilities"}, 1);
  std::erase(arguments, nullptr);
  std::vector<Id> ids;
  for (const Syntax* argument : arguments) ids.push_back(value(*argument));
  if (!bakes_data_ && std::ranges::any_of(ids, [&](Id id) { return param_at(id).has_value(); })) {
    DataSource source{
        is_histogram ? DataSource::Kind::histogram : DataSource::Kind::quantiles, {}, call.where};
    for (std::size_t n = 0; n < ids.size(); ++n)
      source.lists.push_back(list_of(ids[n], *arguments[n]));
    const Family& family = family_for(source);
    return draw_from_table(std::move(source), family);
  }

  std::array<std::vector<f64>, 2> lists;
  std::vector<std::string> words;
  for (std::size_t n = 0; n < ids.size(); ++n) {
    lists.at(n) = numbers(ids[n], *arguments[n]);
    const auto* bytes = reinterpret_cast<const char*>(lists[n].data());
    words.emplace_back(bytes, bytes + (lists[n].size() * sizeof(f64)));
  }
  data_points_ += lists[0].size();
  if (data_points_ > max_data_points) {
    call.where.reject(
        "an expression is limited to {} points of data that are written out; pass "
        "more as a parameter",
        max_data_points);
  }
  std::optional<Family> family;
  call.where.blame([&] {
    family = compiled_in(is_histogram ? histogram(std::move(lists[0]), lists[1])
                                      : quantiles(std::move(lists[0]), std::move(lists[1])));
  });
  return draw(*family, {}, call.where, std::move(words));
}

Id Resolver::categorical(const Syntax& call) {
  const Arguments arguments = match(call, {"weights", "logits"}, 0);
  if (std::ranges::count(arguments, nullptr) != 1) {
    call.where.reject("categorical takes either weights or logits; give exactly one");
  }
  const bool has_logits = arguments[1] != nullptr;
  const Syntax& given = *arguments[has_logits ? 1 : 0];
  const Id id = value(given);
  const auto is_constant = [&](Id each) { return graph_[each].op == Op::constant; };
  if (!has_logits && graph_[id].op == Op::list &&
      !std::ranges::all_of(graph_[id].inputs, is_constant)) {
    std::vector<Id> weights = graph_[id].inputs;
    if (weights.size() > max_params) {
      call.where.reject("there are {} weights; at most {} can be worked out for each element",
                        weights.size(), max_params);
    }
    for (Id& weight : weights) weight = graph_.passed(weight);
    const Family family = component_choice(weights.size());
    return draw(family, std::move(weights), call.where);
  }
  DataSource source{has_logits ? DataSource::Kind::logits : DataSource::Kind::weights,
                    {list_of(id, given)},
                    call.where};
  const Family& family = family_for(source);
  return draw_from_table(std::move(source), family);
}

}  // namespace randjit::expression
