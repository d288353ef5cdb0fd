// The Resolver's handling of statements: names, loops and what they yield.

#include "limits.hpp"
#include "resolver.hpp"

namespace randjit::expression {
namespace {

using Kind = Syntax::Kind;
using Op = Node::Op;

/// A name that a loop changes, and that had a value before it.
struct Variable {
  std::string name;
  Id first;
  Sort sort;
  bool fractional;
};

void add_assignments(const Syntax& loop, std::vector<const Syntax*>& found) {
  for (const Syntax& part : std::span(loop.parts).subspan(1)) {
    if (part.kind == Kind::loop) add_assignments(part, found);
    if (!part.label.empty()) found.push_back(&part);
  }
}

}  // namespace

void Resolver::statement(const Syntax& syntax) {
  if (syntax.kind == Kind::loop) return loop(syntax);
  if (syntax.kind == Kind::yield) return yield(syntax);
  scope_.insert_or_assign(syntax.label, value(syntax));
}

/// The value that the assigned name has already.
std::optional<Id> Resolver::visible(const Syntax& assignment) {
  if (!scope_.contains(assignment.label) && !(callers_.empty() && find_param(assignment.label))) {
    return {};
  }
  return name({Kind::name, assignment.label_location(), assignment.label});
}

void Resolver::yield(const Syntax& syntax) {
  if (!callers_.empty()) syntax.where.reject("a named family gives one value, so it cannot yield");
  if (syntax.parts[0].kind == Kind::several) {
    syntax.where.reject(
        "yield takes one value; yield each in turn, and they alternate on the path");
  }
  const Id input = value(syntax.parts[0]);
  OpenLoop& open = open_loops_.back();
  open.yields.push_back(graph_.add({.op = Op::yield,
                                    .sort = graph_[input].sort,
                                    .where = syntax.where,
                                    .inputs = {input, open.turn}}));
}

void Resolver::loop(const Syntax& syntax) {
  const Location& where = syntax.where;
  if (open_loops_.size() >= max_nested_loops)
    where.reject("loops nest at most {} deep", max_nested_loops);
  const Arguments ends = match(syntax.parts[0], {"start", "stop"}, 1);
  const auto end = [&](std::size_t n) { return graph_.passed(value(*ends[n])); };
  const auto apply = [&](std::string_view symbol, Id a, Id b) {
    return graph_.apply(find_operator(symbol, 2), {a, b}, where);
  };
  const auto turns_of = [&](Id count) {
    Node node{
        .op = Op::turns, .sort = Sort::integer, .where = syntax.parts[0].where, .inputs = {count}};
    if (!open_loops_.empty()) node.inputs.push_back(open_loops_.back().turns);
    return graph_.add(std::move(node));
  };
  std::optional<Id> start;
  if (ends[1] != nullptr) start = end(0);
  const Id count = turns_of(start ? apply("-", end(1), *start) : end(0));
  const Id turns = open_loops_.empty() ? count : apply("*", count, open_loops_.back().turns);

  std::vector<const Syntax*> assignments;
  add_assignments(syntax, assignments);
  std::vector<Variable> variables;
  for (const Syntax* assignment : assignments) {
    const std::string& label = assignment->label;
    if (label == syntax.text) {
      assignment->label_location().reject("{} counts the loop's turns; give this another name",
                                          label);
    }
    if (std::ranges::count(variables, label, &Variable::name) != 0) continue;
    if (const std::optional<Id> first = visible(*assignment)) {
      variables.push_back({label, *first, graph_[*first].sort, graph_[*first].fractional});
    }
  }

  // `total = 0` may turn out to be a real, and then the body is resolved again.
  const Scope outer = scope_;
  const Counters before{loops_, sites_, epilogues_, data_points_};
  Node repeat{.op = Op::repeat, .sort = Sort::boolean, .where = where, .loop = current_loop()};
  for (bool is_settled = false; !is_settled;) {
    std::tie(loops_, sites_, epilogues_, data_points_) =
        std::tie(before.loops, before.sites, before.epilogues, before.data_points);
    scope_ = outer;
    repeat.body = ++loops_;
    repeat.inputs = {count};
    const Id turn =
        graph_.add({.op = Op::turn, .sort = Sort::integer, .where = where, .loop = repeat.body});
    scope_.insert_or_assign(syntax.text, start ? apply("+", turn, *start) : turn);
    for (const Variable& variable : variables) {
      const Id carried = graph_.add({.op = Op::carried,
                                     .sort = variable.sort,
                                     .where = where,
                                     .loop = repeat.body,
                                     .random = true,
                                     .fractional = variable.fractional});
      scope_.insert_or_assign(variable.name, carried);
      repeat.inputs.insert(repeat.inputs.end(), {carried, variable.first, carried});
    }
    open_loops_.push_back({turn, turns});
    for (const Syntax& part : std::span(syntax.parts).subspan(1)) statement(part);
    std::ranges::copy(open_loops_.back().yields, std::back_inserter(repeat.inputs));
    open_loops_.pop_back();

    is_settled = true;
    for (std::size_t n = 0; n < variables.size(); ++n) {
      Variable& variable = variables[n];
      const Node& next = graph_[repeat.inputs[3 + (3 * n)] = scope_.at(variable.name)];
      is_settled =
          is_settled && next.sort <= variable.sort && (variable.fractional || !next.fractional);
      variable.sort = std::max(variable.sort, next.sort);
      variable.fractional = variable.fractional || next.fractional;
    }
  }
  for (const auto& entry : scope_) {
    if (!outer.contains(entry.first)) ended_names_.insert(entry.first);
  }
  scope_ = outer;

  repeat.index = static_cast<u32>(variables.size());
  const bool yields = repeat.inputs.size() > 1 + (3 * variables.size());
  const Id id = graph_.add(std::move(repeat));
  if (yields) (open_loops_.empty() ? paths_ : open_loops_.back().yields).push_back(id);
  for (u32 n = 0; n < variables.size(); ++n) {
    scope_.insert_or_assign(variables[n].name, graph_.add({.op = Op::final,
                                                           .sort = variables[n].sort,
                                                           .where = where,
                                                           .inputs = {id},
                                                           .index = n,
                                                           .fractional = variables[n].fractional}));
  }
}

}  // namespace randjit::expression
