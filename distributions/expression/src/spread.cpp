#include "spread.hpp"

#include <cmath>

#include "randjit/distributions/detail/job.hpp"

namespace randjit::expression {
namespace {

using Op = Node::Op;

constexpr Spread unknown{NAN, NAN};

Spread combined(std::string_view symbol, const Spread& a, const Spread& b) {
  if (symbol == "+") return {a.centre + b.centre, a.width + b.width};
  if (symbol == "-") return {a.centre - b.centre, a.width + b.width};
  if (symbol == "*") {
    return {a.centre * b.centre, (std::abs(a.centre) * b.width) + (std::abs(b.centre) * a.width)};
  }
  if (symbol == "/" && b.width == 0) return {a.centre / b.centre, a.width / std::abs(b.centre)};
  return unknown;
}

Spread of_draw(const Node& draw, std::span<const Spread> spreads, detail::Scratch& scratch) {
  const FamilySpec& spec = draw.family->spec();
  if (!spec.spread) {
    // These lie within a few times their scale of zero.
    const bool scaled = !spec.params.empty() && spec.params.back().name == "scale";
    const f64 scale = scaled ? spreads[draw.inputs.back()].centre : NAN;
    return {scale, scale};
  }
  std::pmr::vector<f64> params(&scratch);
  f64 inherited = 0;
  for (const Id input : draw.inputs) {
    params.push_back(spreads[input].centre);
    inherited += spreads[input].width;
  }
  const Spread own = spec.spread(params);
  return {own.centre, own.width + inherited};
}

/// An id or a count is meant to the last digit.
bool is_long_whole(f64 number) {
  return number == std::floor(number) && std::abs(number) < 0x1p64 &&
         static_cast<f32>(number) != number;
}

}  // namespace

Spread spread_of(const Graph& graph, std::span<const f64> slots) {
  detail::Scratch scratch;
  std::pmr::vector<Spread> spreads(graph.nodes.size(), unknown, &scratch);
  for (std::size_t id = 0; id < spreads.size(); ++id) {
    const Node& node = graph.nodes[id];
    const auto input = [&](std::size_t n) { return spreads[node.inputs[n]]; };
    if (node.op == Op::constant) spreads[id] = {node.number.real(), 0};
    if (node.op == Op::slot) spreads[id] = {slots[node.index], 0};
    if (node.op == Op::draw) spreads[id] = of_draw(node, spreads, scratch);
    if (node.op == Op::guarded) spreads[id] = input(0);
    if (node.op == Op::function && node.inputs.size() == 2) {
      spreads[id] = combined(node.function->name, input(0), input(1));
    }
    if (node.op != Op::where) continue;
    for (const Spread& side : {input(1), input(2)}) {
      if (!node.fractional && side.width == 0 && is_long_whole(side.centre))
        spreads[id] = {side.centre, 1};
    }
  }
  return spreads.back();
}

}  // namespace randjit::expression
