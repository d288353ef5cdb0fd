#include "tangents.hpp"

#include <algorithm>
#include <cctype>

#include "slopes.hpp"

namespace randjit::expression {
namespace {

using Op = Node::Op;

class Marker {
 public:
  Marker(Graph& graph, std::size_t param, std::string_view name)
      : graph_(graph), param_(param), name_(name), depends_(graph.nodes.size()) {}

  /// A loop's variables pass it back to earlier nodes, so this goes on until nothing changes.
  void run() {
    do {
      changed_ = false;
      for (Id id = 0; id < depends_.size(); ++id) visit(id);
    } while (changed_);
  }

 private:
  bool moves(Id id) const { return graph_.nodes[id].moves; }

  void mark(Id id, bool depends, bool smoothly) {
    Node& node = graph_.nodes[id];
    smoothly = smoothly && node.sort == Sort::real;
    changed_ = changed_ || (depends && !depends_[id]) || (smoothly && !node.moves);
    depends_[id] = depends_[id] || depends;
    node.moves = node.moves || smoothly;
  }

  void visit(Id id) {
    const Node& node = graph_.nodes[id];
    const bool depends =
        std::ranges::any_of(node.inputs, [&](Id input) { return depends_[input]; });
    const bool any_moves = std::ranges::any_of(node.inputs, [&](Id input) { return moves(input); });
    switch (node.op) {
      case Op::slot: {
        const bool is_it = graph_.slots[node.index].param == param_;
        return mark(id, is_it, is_it);
      }
      case Op::function:
        if (any_moves && node.function->typing == Typing::real && !has_slope(*node.function))
          node.where.reject("{} has no derivative", node.function->name);
        return mark(id, depends, any_moves && has_slope(*node.function));
      case Op::where: return mark(id, depends, moves(node.inputs[1]) || moves(node.inputs[2]));
      case Op::guarded: return mark(id, depends, moves(node.inputs[0]));
      case Op::cast:
      case Op::round: return mark(id, depends, any_moves);
      case Op::draw: require_slopes(node); return mark(id, depends, any_moves);
      case Op::repeat:
        for (u32 n = 0; n < node.index; ++n) {
          const std::span parts = std::span(node.inputs).subspan(1 + (3 * n), 3);
          mark(parts[0], depends_[parts[1]] || depends_[parts[2]],
               moves(parts[1]) || moves(parts[2]));
        }
        return;
      case Op::final: {
        const Id variable = graph_.nodes[node.inputs[0]].inputs[1 + (3 * node.index)];
        return mark(id, depends_[variable], moves(variable));
      }
      case Op::proposal:
        if (depends)
          node.where.reject(
              "propose has no derivative, and it depends on {}; apply that outside it", name_);
        return;
      default: return mark(id, depends, false);
    }
  }

  void require_slopes(const Node& draw) const {
    for (std::size_t n = 0; n < draw.inputs.size(); ++n) {
      if (!moves(draw.inputs[n]) || has_slope(*draw.family, n)) continue;
      draw.where.reject(
          "{} has no derivative in its parameter {}, which depends on {}; hold that fixed",
          draw.family->name(), draw.family->spec().params[n].name, name_);
    }
  }

  Graph& graph_;
  std::size_t param_;
  std::string_view name_;
  /// In any way, even through a comparison.
  std::vector<bool> depends_;
  bool changed_ = false;
};

}  // namespace

std::optional<std::string> take_grad_prefix(std::string& text) {
  constexpr std::string_view keyword = "grad ";
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos || text.compare(start, keyword.size(), keyword) != 0) return {};
  std::string name = text.substr(start + keyword.size(), colon - start - keyword.size());
  std::erase(name, ' ');
  if (!std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }))
    return {};
  text.replace(start, colon + 1 - start, colon + 1 - start, ' ');
  return name;
}

void mark_moving(Graph& graph, std::size_t param, std::string_view name) {
  graph.is_derivative = true;
  // A draw that went straight to the output would be rounded to its dtype.
  for (Node& node : graph.nodes) node.stored = node.stored && node.op == Op::round;
  Marker(graph, param, name).run();
}

Value Tangents::of(Id id, DType type) const {
  return graph_.nodes[id].moves ? cast(type, tangents_[id]) : constant(type, 0);
}

void Tangents::chain(Id id, const Line& slopes) {
  const Node& node = graph_.nodes[id];
  const DType type = detail::working_type(terms_[id].value.type());
  std::optional<Value> sum;
  for (std::size_t n = 0; n < node.inputs.size(); ++n) {
    if (!graph_.nodes[node.inputs[n]].moves) continue;
    // What stands still adds nothing, even where the slope is infinite.
    const Value inner = of(node.inputs[n], type);
    const Value term = select(inner == 0, 0, inner * cast(type, slopes[n]));
    sum = sum ? *sum + term : term;
  }
  set(id, sum.value_or(constant(type, 0)));
}

void Tangents::follow(Id id) {
  const Node& node = graph_.nodes[id];
  const DType type = detail::working_type(terms_[id].value.type());
  if (node.op == Op::slot) return set(id, constant(type, 1));
  if (node.op == Op::where) {
    return set(id, select(cast<bool>(terms_[node.inputs[0]].value), of(node.inputs[1], type),
                          of(node.inputs[2], type)));
  }
  if (node.op != Op::function) return set(id, of(node.inputs[0], type));
  Line operands;
  for (const Id input : node.inputs) operands.push_back(cast(type, terms_[input].value));
  chain(id, slopes_of(*node.function, operands, cast(type, terms_[id].value)));
}

}  // namespace randjit::expression
