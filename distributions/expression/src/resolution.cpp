#include "resolution.hpp"

#include "randjit/core/detail/checks.hpp"

namespace randjit::expression {
namespace {

using Op = Node::Op;

/// Each use computes the whole function again.
constexpr int longest_function = 8;
/// No family's own draws reach this number.
constexpr u32 spare_draw = 64;

bool is_uniform(const Node& draw) { return draw.family->name() == "uniform"; }

bool compares(const Node& node) {
  return node.op == Op::function &&
         (node.function->name[0] == '<' || node.function->name[0] == '>') &&
         node.function->typing == Typing::comparison;
}

bool makes_whole(const Node& node) {
  if (node.op == Op::cast) return is_integer(*node.dtype);
  return node.op == Op::function && node.function->typing == Typing::rounding &&
         node.function->name != "sign";
}

}  // namespace

Resolution::Resolution(const Graph& graph, const std::vector<Term>& terms, DType dtype)
    : graph_(graph),
      terms_(terms),
      dtype_(dtype),
      origins_(graph.nodes.size()),
      seen_(graph.nodes.size()) {
  if (dtype == DType::f64) return;
  const std::vector<Node>& nodes = graph.nodes;
  std::vector<int> lengths(nodes.size());
  for (Id id = 0; id < nodes.size(); ++id) {
    const Node& node = nodes[id];
    if (node.sort != Sort::real) continue;
    // Data has no parameters by which to keep a finer draw within its ends.
    if (node.op == Op::draw && node.words.empty()) origins_[id] = id;
    if ((node.op != Op::function && node.dtype != DType::f64) || makes_whole(node)) continue;
    const auto is_random = [&](Id input) { return nodes[input].random; };
    if (std::ranges::count_if(node.inputs, is_random) != 1) continue;
    const Id input = *std::ranges::find_if(node.inputs, is_random);
    lengths[id] = lengths[input] + 1;
    if (lengths[id] <= longest_function) origins_[id] = origins_[input];
  }
  seen_.back() = true;
  for (Id id = nodes.size(); id-- > 0;) {
    const Node& node = nodes[id];
    const bool passes_on =
        origins_[id] && node.op != Op::draw ? seen_[id] : !compares(node) && !makes_whole(node);
    for (const Id input : node.inputs) seen_[input] = seen_[input] || passes_on;
  }
}

std::optional<Id> Resolution::coarse_input(const Node& node) const {
  // A float output shows its own steps.
  if (node.op != Op::cast && node.stored && is_float(dtype_) && !compares(node)) return {};
  if (makes_whole(node))
    return origins_[node.inputs[0]] ? std::optional(node.inputs[0]) : std::nullopt;
  if (!compares(node) || origins_[node.inputs[0]] == origins_[node.inputs[1]]) return {};
  // Other draws take finer steps in their tails already.
  for (const Id input : node.inputs) {
    const std::optional<Id> draw = origins_[input];
    if (draw && is_uniform(graph_.nodes[*draw]) && !seen_[*draw]) return input;
  }
  return {};
}

Term Resolution::along(Id id, Value draw) const {
  if (origins_[id] == id) return {draw, Sort::real, draw.type()};
  std::vector<Term> inputs;
  for (const Id input : graph_.nodes[id].inputs) {
    inputs.push_back(origins_[input] ? along(input, draw) : terms_[input]);
  }
  return compute(graph_.nodes[id], inputs, dtype_);
}

Value Resolution::recomputed(Id id, Id input, Value draw) const {
  std::vector<Term> inputs;
  for (const Id each : graph_.nodes[id].inputs)
    inputs.push_back(each == input ? along(input, draw) : terms_[each]);
  const detail::Checks checked_already;
  return compute(graph_.nodes[id], inputs, dtype_).value;
}

/// In f32, and at least the distance to the draw's neighbours.
Value Resolution::step_of(Id draw) const {
  const Node& node = graph_.nodes[draw];
  if (!is_uniform(node)) return abs(terms_[draw].value) * 0x1p-23;
  const auto size_of_end = [&](std::size_t n) {
    return abs(cast<f32>(terms_[node.inputs[n]].value));
  };
  return (size_of_end(0) + size_of_end(1)) * 0x1p-24;
}

/// In f64, and spread evenly over the step that the draw stands for.
Value Resolution::finer(Id draw, const Draws& draws) const {
  const Node& node = graph_.nodes[draw];
  const auto param = [&](std::size_t n) { return cast<f64>(terms_[node.inputs[n]].value); };
  const Value extra = draws.unit(spare_draw, DType::f64);
  if (is_uniform(node)) {
    const Value unit = fma(extra, 0x1p-24, cast<f64>(draws.unit(0, DType::f32)));
    return max(
        draws.stored_as(DType::f64).below(fma(unit, param(1) - param(0), param(0)), param(1)),
        param(0));
  }
  const Value coarse = terms_[draw].value;
  const Value binade = bitcast<f32>(bitcast<u32>(coarse) & 0x7f80'0000);
  Value x = fma(extra - 0.5, select(is_finite(coarse), cast<f64>(binade) * 0x1p-23, 0),
                cast<f64>(coarse));
  for (std::size_t n = 0; n < node.inputs.size(); ++n) {
    const Bound bound = node.family->spec().params[n].bound;
    if (bound != Bound::none) x = bound == Bound::lower ? max(x, param(n)) : min(x, param(n));
  }
  return x;
}

Term Resolution::refined(Id id, const Term& quick, FunctionRef<Draws(Id)> draws_at) const {
  const Node& node = graph_.nodes[id];
  const std::optional<Id> input = coarse_input(node);
  if (!input) return quick;
  const Id draw = *origins_[*input];
  const Value x = terms_[draw].value;
  const Value step = step_of(draw);
  const auto exact = [&] { return recomputed(id, *input, finer(draw, draws_at(draw))); };
  const Draws here = draws_at(id);
  Term term = quick;
  if (compares(node)) {
    // Wide enough for the rounding of the draw and of what it is compared with.
    const auto differs_at = [&](f64 steps) {
      return recomputed(id, *input, fma(step, steps, x)) ^ quick.value;
    };
    term.value = here.seldom(differs_at(-4) || differs_at(4), quick.value, exact);
    return term;
  }
  // Below these sizes, no whole number is favoured by more than a part in a hundred.
  const Value real = terms_[*input].value;
  const Value is_coarse =
      abs(along(*input, x + step).value - real) >= 0x1p-7 || abs(real) >= 0x1p17;
  if (node.op == Op::cast) {
    term.value = here.seldom(is_coarse, quick.value, exact);
    return term;
  }
  term.value = here.seldom(is_coarse, cast<f64>(quick.value), exact);
  term.whole = {cast<i64>(term.value), abs(term.value) < 0x1p63};
  return term;
}

}  // namespace randjit::expression
