#include "lower.hpp"

#include <algorithm>

#include "randjit/distributions/detail/driver.hpp"
#include "randjit/distributions/rounding.hpp"
#include "samplers.hpp"
#include "terms.hpp"

namespace randjit::expression {
namespace {

using Op = Node::Op;

/// The dtype that a draw is made for, when the output has `dtype`.
DType drawn_as(const Graph& graph, const Node& draw, DType dtype) {
  const Family& family = *draw.family;
  if (&draw == &graph.nodes.back() && family.supports(dtype)) return dtype;
  if (family.spec().outcome != Outcome::continuous) return family.default_dtype();
  return draw.stored && is_float(dtype) ? dtype : detail::working_type(dtype);
}

DType rounded_to(const Node& round, DType dtype) {
  if (!round.dtype && !is_half(dtype)) {
    round.where.reject("stochastic_round needs a dtype of bf16 or f16, and the output's is {}",
                       name_of(dtype));
  }
  return round.dtype.value_or(dtype);
}

class Tracer {
 public:
  Tracer(const Graph& graph, std::span<const Value> slots, DType dtype)
      : graph_(graph), slots_(slots), dtype_(dtype), terms_(graph.nodes.size()) {}

  Value result(const Draws& draws) {
    trace(0, draws);
    const Term& last = terms_.back();
    return select(last.valid, to_stored(last.value, dtype_), invalid_value(dtype_));
  }

 private:
  void trace(u32 loop, const Draws& draws) {
    for (std::size_t id = 0; id < terms_.size(); ++id) {
      if (graph_.nodes[id].loop == loop) terms_[id] = term(graph_.nodes[id], draws);
    }
  }

  Term term(const Node& node, const Draws& draws) {
    if (node.op == Op::slot) return {slots_[node.index], node.sort};
    if (node.op == Op::proposal) return proposal(node, draws);
    std::vector<Term> inputs;
    inputs.reserve(node.inputs.size());
    for (const Id id : node.inputs) inputs.push_back(terms_[id]);
    if (node.op == Op::draw) return draw(node, inputs, draws);
    if (node.op != Op::round) return compute(node, inputs, dtype_);
    const Value rounded = round_stochastically(
        draws.epilogue(node.index), cast<f32>(inputs[0].value), rounded_to(node, dtype_));
    return {rounded, node.sort, DType::f32, inputs[0].valid};
  }

  Term drawn(Value value, Sort sort, Value valid) const {
    const bool pulls = sort == Sort::real || (sort == Sort::boolean && is_float(dtype_));
    return {value, sort, pulls ? std::optional(detail::working_type(dtype_)) : std::nullopt, valid};
  }

  Term draw(const Node& node, std::span<const Term> inputs, const Draws& draws) const {
    const DType dtype = drawn_as(graph_, node, dtype_);
    Line params;
    for (const Term& input : inputs) params.push_back(input.value);
    const Family::Screened screened = node.family->screen(params, dtype);
    const Value value =
        node.family->sample(draws.site(node.index).stored_as(dtype), screened.params);
    return drawn(to_stored(value, dtype), node.sort, all_valid(inputs) && screened.valid);
  }

  /// An invalid attempt ends the loop, and comes out as `invalid_value` like a lack of attempts.
  Term proposal(const Node& node, const Draws& draws) {
    const Term& result = terms_[node.inputs[0]];
    const Term& accepted = terms_[node.inputs[1]];
    const auto attempt = [&](Draws again) {
      trace(node.body, again);
      const DType type =
          node.sort == Sort::real ? result.precision.value_or(DType::f64) : DType::i64;
      const Value keep = cast<bool>(accepted.value);
      return Candidate{
          select(result.valid && accepted.valid, cast(type, result.value), invalid_value(type)),
          keep || !accepted.valid};
    };
    const Value value =
        draws.site(node.index).first_accepted(attempt, 0, static_cast<u32>(node.number.bits()));
    if (node.sort == Sort::real) return {value, node.sort, result.precision, !is_nan(value)};
    return drawn(node.sort == Sort::boolean ? value == 1 : value, node.sort,
                 value != invalid_value(DType::i64));
  }

  const Graph& graph_;
  std::span<const Value> slots_;
  DType dtype_;
  std::vector<Term> terms_;
};

/// What a node is on the host, if it depends on numbers alone.
using Known = std::vector<std::optional<Term>>;

void check_draw(const Node& node, const Known& known, DType dtype) {
  const TensorRef unknown = detail::placeholder(TensorSpec::dense(DType::f64, {}), Place::host());
  std::vector<ParamValue> params;
  params.reserve(node.inputs.size());
  for (const Id id : node.inputs) {
    params.push_back(known[id] ? ParamValue(known[id]->value.scalar()) : ParamValue(unknown));
  }
  node.where.blame([&] { node.family->validate(params, dtype); });
}

[[noreturn]] void reject_requirement(const Node& node, const Known& known) {
  std::string given;
  for (std::size_t n = 1; n < node.inputs.size(); ++n) {
    if (const auto& term = known[node.inputs[n]]) {
      given += fmt::format(", and {} is {}", node.words[n], term->value.scalar().to_string());
    }
  }
  node.where.reject("{}{}", node.words[0], given);
}

Term number_term(const Node& node, const Slot& slot, Scalar number) {
  if (number.real() != number.real())
    node.where.reject("{} is nan; it must be a number", slot.name);
  // An integer slot is read only by its call, which says best what is wrong with a fraction.
  const DType type = slot.type == DType::f64 ? DType::f64 : number.type();
  return {constant(type, number), node.sort};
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
  FamilySpec spec{.name = "expression",
                  .outcome = outcome_of(graph->nodes.back()),
                  .sample =
                      [graph](const Draws& draws, std::span<const Value> slots) {
                        return Tracer(*graph, slots, draws.dtype()).result(draws);
                      },
                  .default_dtype = default_dtype_of(*graph)};
  for (const Slot& slot : graph->slots) {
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
      const auto* fixed = std::get_if<Constant>(&slots[node.index]);
      known[id] =
          number_term(node, graph.slots[node.index],
                      fixed != nullptr ? fixed->value : std::get<Scalar>(slots[node.index]));
    }
    if (!is_computed(node)) continue;
    inputs.clear();
    for (const Id input : node.inputs) {
      if (known[input]) inputs.push_back(*known[input]);
    }
    const bool requirement = node.op == Op::requirement;
    if (requirement ? !known[node.inputs[0]] : inputs.size() != node.inputs.size()) continue;
    known[id] = compute(node, inputs, dtype);
    if (known[id]->valid.bits() != 0) continue;
    if (requirement) reject_requirement(node, known);
    node.where.reject("{}", node.op == Op::cast ? "nan is cast to a type that cannot hold it"
                                                : "an integer is divided by zero");
  }
}

}  // namespace randjit::expression
