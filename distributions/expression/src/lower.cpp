#include "lower.hpp"

#include <algorithm>
#include <cmath>

#include "randjit/core/detail/checks.hpp"
#include "randjit/distributions/detail/job.hpp"
#include "randjit/distributions/event.hpp"
#include "samplers.hpp"
#include "spread.hpp"
#include "tracer.hpp"
#include "whole.hpp"

namespace randjit::expression {
namespace {

using Op = Node::Op;

/// What a node is on the host, if it depends on numbers alone.
using Known = std::vector<std::optional<Term>>;

void check_draw(const Node& node, const Known& known, DType dtype) {
  const TensorRef unknown = detail::placeholder(TensorSpec::dense(DType::f64, {}), Place::host());
  std::vector<ParamValue> params;
  params.reserve(node.inputs.size());
  node.where.blame([&] {
    for (const Id id : node.inputs) {
      const Param& param = node.family->spec().params[params.size()];
      params.push_back(known[id] ? ParamValue(argument_for(param, *known[id], dtype).scalar())
                                 : ParamValue(unknown));
    }
    node.family->validate(params, dtype);
  });
}

Term number_term(const Node& node, const Argument& slot, Scalar number) {
  if (number.real() != number.real())
    node.where.reject("{} is nan; it must be a number", slot.name);
  // An integer slot is read only by its call, which says best what is wrong with a fraction.
  const bool as_real =
      slot.type == DType::f64 && std::abs(number.real()) < Param::least_long_integer;
  return given_term(constant(as_real ? DType::f64 : number.type(), number), node.sort);
}

Outcome outcome_of(const Node& result) {
  if (result.op == Op::draw) return result.family->spec().outcome;
  if (result.sort == Sort::boolean) return Outcome::boolean;
  return result.fractional ? Outcome::continuous : Outcome::discrete;
}

ResultSpec result_spec(const Graph& graph, Id id) {
  if (graph.is_derivative) return {Outcome::continuous, DType::f32};
  const Node* result = &graph.nodes[id];
  const Outcome outcome = outcome_of(*result);
  while (result->op == Op::guarded) result = &graph.nodes[result->inputs[0]];
  if (result->op == Op::round) return {outcome, result->dtype.value_or(DType::bf16)};
  if (result->op == Op::cast) return {outcome, *result->dtype};
  return {outcome, result->sort == Sort::real ? DType::f32 : detail::usual_dtype(outcome)};
}

/// A path takes the outcome of its value that asks most of the dtype.
ResultSpec widest(const Graph& graph) {
  const auto demand = [&](Id id) {
    return std::pair(graph.nodes[id].fractional, graph.nodes[id].sort);
  };
  return result_spec(graph, std::ranges::max(graph.results(), {}, demand));
}

std::shared_ptr<const EventSpec> path_event(const std::shared_ptr<const Graph>& graph) {
  const auto sample = [graph](const Draws& draws, Event& event) {
    Line slots;
    while (slots.size() < graph->slots.size())
      slots.push_back(event.param(slots.size(), event.begin()));
    const Value length = trace_path(*graph, draws, slots,
                                    [&](Value place, Value value) { event.put(place, value); });
    detail::require(
        length == event.length(),
        [] { return "a path has {u64} values; it must have as many as the last axis, {u64}"; },
        std::array{length, event.length()});
  };
  return std::make_shared<EventSpec>(EventSpec{
      .span = Span::whole, .example_length = 1, .sample = sample, .has_any_length = true});
}

}  // namespace

Family lower(const std::shared_ptr<const Graph>& graph) {
  const bool yields = graph->has(Op::yield);
  const ResultSpec result = widest(*graph);
  FamilySpec spec{.name = "expression",
                  .outcome = result.outcome,
                  .sample =
                      [graph](const Draws& draws, std::span<const Value> slots) {
                        const std::size_t count = graph->results().size();
                        if (count > 1) {
                          detail::reject("the expression gives {} results; here it must give one",
                                         count);
                        }
                        return trace_graph(*graph, draws, slots, std::array{draws.dtype()})[0];
                      },
                  .default_dtype = result.default_dtype,
                  .event = yields ? path_event(graph) : nullptr,
                  .is_composite = true,
                  .has_loops = graph->has(Op::repeat)};
  if (!yields && graph->results().size() > 1) {
    for (const Id id : graph->results()) spec.results.push_back(result_spec(*graph, id));
    // Each result is checked by itself.
    spec.outcome = Outcome::boolean;
    spec.sample_results = [graph](const Draws& draws, std::span<const Value> slots,
                                  std::span<const DType> dtypes) {
      return trace_graph(*graph, draws, slots, dtypes);
    };
  }
  if (!graph->is_derivative)
    spec.spread = [graph](std::span<const f64> slots) { return spread_of(*graph, slots); };
  for (const Argument& slot : graph->slots) {
    const bool taken = std::ranges::count(spec.params, slot.name, &Param::name) != 0;
    spec.params.push_back({
        .name = taken ? fmt::format("{} #{}", slot.name, spec.params.size()) : slot.name,
        .domain = {.includes_low = true, .includes_high = true},
        .type = slot.type,
        .raw_tensors = true,
        .extent =
            slot.part == Part::table ? Extent::table : (yields ? Extent::draw : Extent::element),
    });
  }
  for (const Node& node : graph->nodes) {
    if (node.op != Op::draw && node.op != Op::round) continue;
    spec.narrowest_bits = std::min(
        spec.narrowest_bits, node.family ? node.family->spec().narrowest_bits : rounding_bits);
  }
  return Family(std::move(spec));
}

void check_scalars(const Graph& graph, std::span<const ParamValue> slots, DType dtype) {
  Known known(graph.nodes.size());
  std::vector<Term> inputs;
  for (std::size_t id = 0; id < known.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.op == Op::draw) check_draw(node, known, drawn_as(graph, node, dtype));
    if (node.op == Op::round && !(node.stored && graph.has(Op::results))) rounded_to(node, dtype);
    if (node.op == Op::slot && !std::holds_alternative<TensorRef>(slots[node.index])) {
      known[id] = number_term(node, graph.slots[node.index], *detail::number_in(slots[node.index]));
    }
    if (!is_computed(node)) continue;
    // A constraint on numbers is checked even if its family has arrays for other parameters.
    inputs.clear();
    for (const Id input : node.inputs) {
      if (!known[input]) break;
      inputs.push_back(*known[input]);
    }
    if (node.op == Op::requirement ? inputs.empty() : inputs.size() != node.inputs.size()) continue;
    node.where.blame([&] { known[id] = compute(node, inputs, dtype); });
  }
}

}  // namespace randjit::expression
