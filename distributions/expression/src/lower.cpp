#include "lower.hpp"

#include <algorithm>
#include <cmath>

#include "randjit/distributions/detail/job.hpp"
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

std::optional<DType> default_dtype_of(const Graph& graph) {
  const Node* result = &graph.nodes.back();
  while (result->op == Op::guarded) result = &graph.nodes[result->inputs[0]];
  if (result->op == Op::round) return result->dtype.value_or(DType::bf16);
  if (result->op == Op::cast) return result->dtype;
  return result->sort == Sort::real ? std::optional(DType::f32) : std::nullopt;
}

}  // namespace

Family lower(const std::shared_ptr<const Graph>& graph) {
  FamilySpec spec{
      .name = "expression",
      .outcome = outcome_of(graph->nodes.back()),
      .sample = [graph](const Draws& draws,
                        std::span<const Value> slots) { return trace_graph(*graph, draws, slots); },
      .default_dtype = default_dtype_of(*graph)};
  spec.spread = [graph](std::span<const f64> slots) { return spread_of(*graph, slots); };
  for (const Argument& slot : graph->slots) {
    const bool taken = std::ranges::count(spec.params, slot.name, &Param::name) != 0;
    spec.params.push_back({
        .name = taken ? fmt::format("{} #{}", slot.name, spec.params.size()) : slot.name,
        .domain = {.includes_low = true, .includes_high = true},
        .type = slot.type,
        .raw_tensors = true,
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
    if (node.op == Op::round) rounded_to(node, dtype);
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
