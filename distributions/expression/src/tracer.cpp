#include "tracer.hpp"

#include <algorithm>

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
  Tracer(const Graph& graph, std::span<const Value> slots, DType dtype)
      : graph_(graph),
        slots_(slots),
        dtype_(dtype),
        terms_(graph.nodes.size()),
        checks_(terms_.size()),
        validated_(terms_.size()),
        resolution_(graph, terms_, dtype) {}

  Value result(const Draws& draws) {
    trace(0, draws);
    require_of_reached(0, {{static_cast<Id>(terms_.size() - 1), true}});
    const Term& last = terms_.back();
    return to_stored(is_integer(dtype_) ? as_whole_number(last, dtype_, "a result") : last.value,
                     dtype_);
  }

 private:
  void trace(u32 loop, const Draws& draws) {
    open_loops_.emplace_back(loop, draws);
    for (Id id = 0; id < terms_.size(); ++id) {
      const Node& node = graph_.nodes[id];
      if (node.loop != loop) continue;
      validated_[id] = is_validated(node);
      checks_[id] = detail::checks_of([&] { terms_[id] = term(id, draws); });
      if (validated_[id]) checks_[id].clear();
    }
    open_loops_.pop_back();
  }

  /// Whether it depends on numbers alone, so that `check_scalars` has seen it.
  bool is_validated(const Node& node) const {
    if (node.op == Op::slot) return detail::is_number(slots_[node.index]);
    const std::span inputs =
        std::span(node.inputs).first(node.op == Op::requirement ? 1 : node.inputs.size());
    return is_computed(node) && std::ranges::all_of(inputs, [&](Id id) { return validated_[id]; });
  }

  /// Passes on the checks of one loop's nodes, each for the elements in which its node reaches one
  /// of the `roots`. Whatever a proposal reads from outside counts as used.
  void require_of_reached(u32 loop, std::initializer_list<std::pair<Id, Value>> roots) const {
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
    if (node.op == Op::slot) return given_term(slots_[node.index], node.sort);
    if (node.op == Op::proposal) return proposal(node, draws);
    if (node.op == Op::draw) return draw(node, draws);
    std::vector<Term> inputs;
    inputs.reserve(node.inputs.size());
    for (const Id input : node.inputs) inputs.push_back(terms_[input]);
    if (node.op != Op::round) {
      return resolution_.refined(id, compute(node, inputs, dtype_),
                                 [&](Id at) { return draws_at(at); });
    }
    const Value rounded = round_stochastically(
        draws.epilogue(node.index), cast<f32>(inputs[0].value), rounded_to(node, dtype_));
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

  Term draw(const Node& node, const Draws& draws) const {
    const DType dtype = drawn_as(graph_, node, dtype_);
    const Family& family = *node.family;
    Line params;
    std::vector<Family::Origin> origins;
    for (const Id id : node.inputs) {
      params.push_back(argument_for(family.spec().params[params.size()], terms_[id], dtype));
      origins.push_back({validated_[id], name_of_input(graph_.nodes[id])});
    }
    const Value value = family.spec().sample(draws.site(node.index).stored_as(dtype),
                                             family.screen(params, dtype, origins));
    return drawn(to_stored(value, dtype), node.sort);
  }

  Term proposal(const Node& node, const Draws& draws) {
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
  DType dtype_;
  std::vector<Term> terms_;
  /// What each node requires itself.
  std::vector<std::vector<Check>> checks_;
  std::vector<bool> validated_;
  Resolution resolution_;
  std::vector<std::pair<u32, Draws>> open_loops_;
};

}  // namespace

Value trace_graph(const Graph& graph, const Draws& draws, std::span<const Value> slots) {
  return Tracer(graph, slots, draws.dtype()).result(draws);
}

DType drawn_as(const Graph& graph, const Node& draw, DType dtype) {
  const Family& family = *draw.family;
  if (&draw == &graph.nodes.back() && family.supports(dtype)) return dtype;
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
    round.where.reject("stochastic_round needs a dtype of bf16 or f16, and the output's is {}",
                       name_of(dtype));
  }
  return round.dtype.value_or(dtype);
}

}  // namespace randjit::expression
