#include "tracer.hpp"

#include <algorithm>
#include <set>

#include "alike.hpp"
#include "derivative/slopes.hpp"
#include "derivative/tangents.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/distributions/rounding.hpp"
#include "resolution.hpp"
#include "samplers.hpp"
#include "whole.hpp"

namespace randjit::expression {
namespace {

using detail::Check;
using Op = Node::Op;

class Tracer {
 public:
  Tracer(const Graph& graph, std::span<const Value> slots, DType dtype,
         std::span<const DType> dtypes)
      : graph_(graph),
        slots_(slots),
        dtype_(dtype),
        dtypes_(dtypes),
        terms_(graph.nodes.size()),
        checks_(terms_.size()),
        validated_(terms_.size()),
        resolution_(graph, terms_, dtype),
        tangents_(graph, terms_) {}

  Line results(const Draws& draws) {
    trace_all(draws);
    Line values;
    for (const Id id : graph_.results()) values.push_back(stored(id, dtypes_[values.size()]));
    return values;
  }

  Value path(const Draws& draws, FunctionRef<void(Value, Value)> put) {
    path_.emplace(Path{put, Var(DType::u64, 0)});
    trace_all(draws);
    return path_->length;
  }

 private:
  struct Path {
    FunctionRef<void(Value, Value)> put;
    Var length;
  };

  void trace_all(const Draws& draws) {
    if (draws.can_choose_site() && !graph_.is_derivative) alike_ = find_alike_draws(graph_);
    for (const auto& entry : alike_) {
      merged_.insert(entry.second.draws.begin(), entry.second.draws.end());
      merged_.insert(entry.second.inner.begin(), entry.second.inner.end());
    }
    trace(0, draws);
    require_of_reached(0, {{static_cast<Id>(terms_.size() - 1), true}});
  }

  Value stored(Id id, DType dtype) const {
    if (graph_.is_derivative) return tangents_.of(id, dtype);
    const Term& term = terms_[id];
    return to_stored(is_integer(dtype) ? as_whole_number(term, dtype, "a result") : term.value,
                     dtype);
  }

  /// The dtype of the output that the node goes to, if that has the precision of all the draws.
  DType dtype_for(const Node& node) const {
    const DType own = dtypes_[node.stored && !path_ ? node.result : 0];
    return node.stored && detail::working_type(own) == detail::working_type(dtype_) ? own : dtype_;
  }

  void trace(u32 loop, const Draws& draws) {
    open_loops_.emplace_back(loop, draws);
    for (Id id = 0; id < terms_.size(); ++id) {
      const Node& node = graph_.nodes[id];
      if (node.loop != loop || node.op == Op::carried) continue;
      validated_[id] = is_validated(node);
      checks_[id] = detail::checks_of([&] { terms_[id] = term(id, draws); });
      if (validated_[id]) checks_[id].clear();
      if (node.moves && node.op != Op::draw && node.op != Op::final) tangents_.follow(id);
    }
    open_loops_.pop_back();
  }

  /// Whether it depends on numbers alone, so that `check_scalars` has seen it.
  bool is_validated(const Node& node) const {
    if (node.op == Op::slot)
      return graph_.slots[node.index].part != Part::table && detail::is_number(slots_[node.index]);
    const std::span inputs =
        std::span(node.inputs).first(node.op == Op::requirement ? 1 : node.inputs.size());
    return is_computed(node) && std::ranges::all_of(inputs, [&](Id id) { return validated_[id]; });
  }

  /// Passes on the checks of one loop's nodes, each for the elements in which its node reaches one
  /// of the `roots`. Whatever a proposal or a loop reads from outside counts as used.
  void require_of_reached(u32 loop, const std::vector<std::pair<Id, Value>>& roots) const {
    Line reached(terms_.size(), false);
    for (const auto& [id, condition] : roots) reached[id] = reached[id] || condition;
    for (Id id = terms_.size(); id-- > 0;) {
      const Node& node = graph_.nodes[id];
      if (node.loop < loop || reached[id].same_as(false)) continue;
      for (std::size_t n = 0; n < node.inputs.size(); ++n) {
        Value used = reached[id];
        if (node.op == Op::where && n > 0 && node.loop == loop) {
          used = used && (cast<bool>(terms_[node.inputs[0]].value) ^ (n == 2));
        }
        reached[node.inputs[n]] = reached[node.inputs[n]] || used;
      }
    }
    for (Id id = 0; id < terms_.size(); ++id) {
      if (graph_.nodes[id].loop != loop) continue;
      for (const Check& check : checks_[id]) {
        detail::require({check.holds || !reached[id], check.message, check.values});
      }
    }
  }

  Term term(Id id, const Draws& draws) {
    const Node& node = graph_.nodes[id];
    if (merged_.contains(id)) {
      if (node.op == Op::draw) received_[id] = received(node);
      return {};
    }
    if (const auto found = alike_.find(id); found != alike_.end()) {
      return chosen_draw(node, found->second, draws);
    }
    switch (node.op) {
      case Op::slot: return given_term(slots_[node.index], node.sort);
      case Op::proposal: return proposal(node, draws);
      case Op::draw: return node.moves ? moving_draw(id, draws) : draw(node, draws);
      case Op::element: return element(node);
      case Op::turn: return {cast<i64>(turn_), node.sort};
      case Op::repeat: return repeat(id, draws);
      case Op::final: return from_variables(id, finals_.at(node.inputs[0]), node.index);
      case Op::yield: return yield(node);
      case Op::results: return {};
      default: break;
    }
    std::vector<Term> inputs;
    inputs.reserve(node.inputs.size());
    for (const Id input : node.inputs) inputs.push_back(terms_[input]);
    if (node.op != Op::round) {
      return resolution_.refined(id, compute(node, inputs, dtype_),
                                 [&](Id at) { return draws_at(at); });
    }
    const DType target = rounded_to(node, node.stored && !path_ ? dtypes_[node.result] : dtype_);
    const Value rounded =
        round_stochastically(draws.epilogue(node.index), cast<f32>(inputs[0].value), target);
    return {rounded, node.sort, DType::f32};
  }

  Draws draws_at(Id id) const {
    const Node& node = graph_.nodes[id];
    const Draws& draws =
        std::ranges::find(open_loops_, node.loop, &std::pair<u32, Draws>::first)->second;
    return node.op == Op::draw ? draws.site(node.index) : draws;
  }

  Term drawn(Value value, Sort sort) const {
    const bool pulls = sort == Sort::real || (sort == Sort::boolean && is_float(dtype_));
    return {value, sort, pulls ? std::optional(detail::working_type(dtype_)) : std::nullopt};
  }

  std::string_view name_of_input(const Node& input) const {
    if (input.op != Op::slot || !graph_.slots[input.index].param) return {};
    return graph_.slots[input.index].name;
  }

  /// What a draw's sampler is given.
  Line received(const Node& node) const {
    const DType dtype = drawn_as(graph_, node, dtype_for(node));
    const Family& family = *node.family;
    Line params;
    std::vector<Family::Origin> origins;
    for (const Id id : node.inputs) {
      params.push_back(argument_for(family.spec().params[params.size()], terms_[id], dtype));
      origins.push_back({validated_[id], name_of_input(graph_.nodes[id])});
    }
    return family.screen(params, dtype, origins);
  }

  Term sampled(const Node& node, const Draws& own, const Line& params) const {
    const DType dtype = drawn_as(graph_, node, dtype_for(node));
    const FamilySpec& spec = node.family->spec();
    return drawn(to_stored(spec.sample(own.for_family(spec).stored_as(dtype), params), dtype),
                 node.sort);
  }

  Term draw(const Node& node, const Draws& draws) const {
    return sampled(node, draws.site(node.index), received(node));
  }

  Term moving_draw(Id id, const Draws& draws) {
    const Node& node = graph_.nodes[id];
    const Draws own =
        draws.site(node.index).for_family(node.family->spec()).stored_as(draws.real());
    const auto [value, slopes] = draw_with_slopes(*node.family, own, received(node));
    terms_[id] = drawn(cast(own.real(), value), node.sort);
    tangents_.chain(id, slopes);
    return terms_[id];
  }

  Term chosen_draw(const Node& choice, const AlikeDraws& alike, const Draws& draws) const {
    const Value number =
        cast<u32>(min(cast<u64>(terms_[alike.number].value), alike.draws.size() - 1));
    const auto chosen = [&](FunctionRef<Value(Id)> of) {
      Line choices;
      for (const Id id : alike.draws) choices.push_back(of(id));
      // A bound may be f32 in one draw and f64 in another.
      const DType widest = std::ranges::max(choices, {}, &Value::type).type();
      for (Value& each : choices) each = cast(widest, each);
      return pick(choices, number);
    };
    const Node& first = graph_.nodes[alike.draws[0]];
    Line params;
    while (params.size() < first.inputs.size()) {
      params.push_back(chosen([&](Id id) { return received_.at(id)[params.size()]; }));
    }
    const Value site = chosen([&](Id id) { return constant(DType::u32, graph_.nodes[id].index); });
    const Term term = sampled(first, draws.chosen_site(site), params);
    return compute(choice, std::array{Term{true, Sort::boolean}, term, term}, dtype_);
  }

  Term element(const Node& node) const {
    const auto input = [&](std::size_t n) { return terms_[node.inputs[n]].value; };
    Value offset = cast<i64>(input(1));
    for (std::size_t n = 2; n < node.inputs.size(); n += 2) {
      const Value stride = cast<i64>(input(n + 1));
      offset = offset + (stride.same_as(constant(DType::i64, 1)) ? input(n) : input(n) * stride);
    }
    const detail::Run table{.buffer = static_cast<u32>(input(0).bits()),
                            .length = constant(DType::u64, 0),
                            .checked = false};
    return given_term(table.load(cast<u64>(offset), 1)[0], node.sort);
  }

  /// Reals go from turn to turn in f64, so that a long sum of f32 draws does not stall.
  static DType type_to_hold(Sort sort) {
    if (sort == Sort::real) return DType::f64;
    return sort == Sort::integer ? DType::i64 : DType::boolean;
  }

  /// A loop's variables, and then their derivatives.
  Term from_variables(Id id, const Line& variables, u32 number) {
    const Sort sort = graph_.nodes[id].sort;
    if (graph_.nodes[id].moves) tangents_.set(id, variables[(variables.size() / 2) + number]);
    return {variables[number], sort, sort == Sort::real ? std::optional(DType::f64) : std::nullopt};
  }

  Term repeat(Id id, const Draws& draws) {
    const Node& node = graph_.nodes[id];
    const auto input = [&](u32 variable, u32 part) {
      return node.inputs[1 + (3 * variable) + part];
    };
    std::vector<Var> variables;
    variables.reserve(std::size_t{2} * node.index);
    for (u32 n = 0; n < node.index; ++n) {
      variables.emplace_back(
          cast(type_to_hold(graph_.nodes[input(n, 0)].sort), terms_[input(n, 1)].value));
    }
    for (u32 n = 0; graph_.is_derivative && n < node.index; ++n)
      variables.emplace_back(tangents_.of(input(n, 1), DType::f64));
    const bool has_inner = std::ranges::any_of(graph_.nodes, [&](const Node& other) {
      return other.op == Op::repeat && other.loop == node.body;
    });
    const u32 turns_between_polls = has_inner ? 4 : 1024;
    const Value count = cast<u32>(terms_[node.inputs[0]].value);
    const Value outer_turn = turn_;
    Var next(DType::u32, 0);
    Var end(count);
    loop_while([&] { return next < end; },
               [&] {
                 const Value turn = turn_ = next;
                 const Draws own = draws.turn(turn);
                 std::vector<std::pair<Id, Value>> roots;
                 const Line now(variables.begin(), variables.end());
                 for (u32 n = 0; n < node.index; ++n) {
                   terms_[input(n, 0)] = from_variables(input(n, 0), now, n);
                   roots.emplace_back(input(n, 2), true);
                 }
                 for (const Id each : std::span(node.inputs).subspan(1 + (3 * node.index))) {
                   roots.emplace_back(each, true);
                 }
                 trace(node.body, own);
                 require_of_reached(node.body, roots);
                 for (u32 n = 0; n < node.index; ++n) {
                   variables[n] = cast(variables[n].type(), terms_[input(n, 2)].value);
                   if (graph_.is_derivative)
                     variables[node.index + n] = tangents_.of(input(n, 2), DType::f64);
                 }
                 next = turn + 1;
                 when((turn + 1) % turns_between_polls == 0,
                      [&] { end = select(detail::interrupted(), 0, end); });
               });
    turn_ = outer_turn;
    finals_[id] = {variables.begin(), variables.end()};
    return {};
  }

  Term yield(const Node& node) {
    Path& path = path_.value();
    path.put(path.length, stored(node.inputs[0], dtype_));
    path.length = path.length + 1;
    return {};
  }

  Term proposal(const Node& node, const Draws& draws) {
    if (draws.is_quasi()) node.where.reject("quasi is asked for, but propose has no inverse CDF");
    std::optional<DType> precision;
    const auto attempt = [&](const Draws& again) {
      trace(node.body, again);
      const Term& result = terms_[node.inputs[0]];
      const Value accepted = cast<bool>(terms_[node.inputs[1]].value);
      require_of_reached(node.body, {{node.inputs[0], accepted}, {node.inputs[1], true}});
      precision = result.precision;
      // A whole number may be held in a wider type than it pulls.
      const DType real = result.whole ? DType::f64 : precision.value_or(DType::f64);
      return Candidate{cast(node.sort == Sort::real ? real : DType::i64, result.value), accepted};
    };
    const Value value =
        draws.site(node.index).first_accepted(attempt, 0, static_cast<u32>(node.number.bits()));
    if (node.sort == Sort::real) return {value, node.sort, precision};
    return drawn(node.sort == Sort::boolean ? value == 1 : value, node.sort);
  }

  const Graph& graph_;
  std::span<const Value> slots_;
  /// What draws are made for, and what each result is stored as.
  DType dtype_;
  std::span<const DType> dtypes_;
  std::vector<Term> terms_;
  /// What each node requires itself.
  std::vector<std::vector<Check>> checks_;
  std::vector<bool> validated_;
  Resolution resolution_;
  Tangents tangents_;
  std::vector<std::pair<u32, Draws>> open_loops_;
  /// Of the innermost loop.
  Value turn_;
  std::map<Id, Line> finals_;
  std::optional<Path> path_;
  std::map<Id, AlikeDraws> alike_;
  /// The nodes that those stand for, and the parameters of the draws among them.
  std::set<Id> merged_;
  std::map<Id, Line> received_;
};

}  // namespace

Line trace_graph(const Graph& graph, const Draws& draws, std::span<const Value> slots,
                 std::span<const DType> dtypes) {
  return Tracer(graph, slots, draws.dtype(), dtypes).results(draws);
}

Value trace_path(const Graph& graph, const Draws& draws, std::span<const Value> slots,
                 FunctionRef<void(Value, Value)> put) {
  const std::array dtypes{draws.dtype()};
  return Tracer(graph, slots, draws.dtype(), dtypes).path(draws, put);
}

DType drawn_as(const Graph& graph, const Node& draw, DType dtype) {
  const Family& family = *draw.family;
  if (!graph.is_derivative && &draw == &graph.nodes.back() && family.supports(dtype)) return dtype;
  if (family.spec().outcome != Outcome::continuous) return family.default_dtype();
  return draw.stored && is_float(dtype) ? dtype : detail::working_type(dtype);
}

Value argument_for(const Param& param, const Term& term, DType drawn) {
  const DType type = param.type_for(drawn);
  if (!is_integer(type) || !term.whole || !term.whole->from_integers) return term.value;
  return as_whole_number(term, type, param.name);
}

DType rounded_to(const Node& round, DType dtype) {
  if (!round.dtype && !is_half(dtype)) {
    round.where.reject(
        "stochastic_round needs a dtype of bf16, f16, f8e4m3fn or f8e5m2, and the output's is {}",
        name_of(dtype));
  }
  return round.dtype.value_or(dtype);
}

}  // namespace randjit::expression
