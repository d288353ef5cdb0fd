#include "alike.hpp"

namespace randjit::expression {
namespace {

using Op = Node::Op;

/// Fewer are sooner drawn side by side, where neighbours share their blocks.
constexpr std::size_t least_draws = 5;

/// Whether the node chooses its first side where `number` is `wanted`.
bool chooses_by(const Graph& graph, const Node& node, Id number, std::size_t wanted) {
  if (node.op != Op::where || node.loop != 0) return false;
  const Node& test = graph.nodes[node.inputs[0]];
  if (test.op != Op::function || test.function->name != "==" || test.inputs[0] != number)
    return false;
  const Node& own = graph.nodes[test.inputs[1]];
  return own.op == Op::constant && own.number.real() == static_cast<f64>(wanted);
}

}  // namespace

std::map<Id, AlikeDraws> find_alike_draws(const Graph& graph) {
  const std::vector<Node>& nodes = graph.nodes;
  std::vector<int> uses(nodes.size());
  for (const Node& node : nodes) {
    for (const Id input : node.inputs) ++uses[input];
  }
  std::map<Id, AlikeDraws> found;
  for (Id first = 0; first < nodes.size(); ++first) {
    if (nodes[first].op != Op::where || nodes[nodes[first].inputs[0]].inputs.empty()) continue;
    AlikeDraws alike{nodes[nodes[first].inputs[0]].inputs[0], {}, {}};
    Id rest = first;
    for (; chooses_by(graph, nodes[rest], alike.number, alike.draws.size());
         rest = nodes[rest].inputs[2]) {
      if (rest != first) alike.inner.push_back(rest);
      alike.draws.push_back(nodes[rest].inputs[1]);
    }
    alike.draws.push_back(rest);
    const auto is_private = [&](Id id) { return uses[id] == 1; };
    const auto is_like_first = [&](Id id) {
      const Node& draw = nodes[id];
      return is_private(id) && draw.op == Op::draw && draw.words.empty() && draw.loop == 0 &&
             draw.family->id() == nodes[alike.draws[0]].family->id();
    };
    if (alike.draws.size() >= least_draws && nodes[alike.number].sort == Sort::integer &&
        std::ranges::all_of(alike.draws, is_like_first) &&
        std::ranges::all_of(alike.inner, is_private)) {
      found.emplace(first, std::move(alike));
    }
  }
  return found;
}

}  // namespace randjit::expression
