#pragma once

#include "../terms.hpp"

// Forward differentiation of a graph, in the one parameter that `grad NAME:` names.

namespace randjit::expression {

/// Blanks a leading `grad NAME:`, so that places in the text stay, and returns the name.
std::optional<std::string> take_grad_prefix(std::string& text);

/// Sets `Node::moves` on all that changes smoothly with the parameter. Rejects a graph in which it
/// reaches something that has no derivative.
void mark_moving(Graph& graph, std::size_t param, std::string_view name);

/// The derivative of each node that moves, as a tracer comes to it.
class Tangents {
 public:
  Tangents(const Graph& graph, const std::vector<Term>& terms)
      : graph_(graph), terms_(terms), tangents_(graph.nodes.size()) {}

  /// Zero for a node that does not move.
  Value of(Id id, DType type) const;
  void set(Id id, Value tangent) { tangents_[id] = tangent; }
  /// By the chain rule, from the node's derivative in each input.
  void chain(Id id, const Line& slopes);
  /// For a node that has its term, and is neither a draw nor a loop's variable.
  void follow(Id id);

 private:
  const Graph& graph_;
  const std::vector<Term>& terms_;
  Line tangents_;
};

}  // namespace randjit::expression
