#pragma once

#include "terms.hpp"

namespace randjit::expression {

/// An f32 draw moves in steps of about 6e-8, which would show in `uniform() < 1e-9` and in
/// `int(uniform() * 1e9)`. Where a function of one draw is compared or made whole, and those steps
/// could matter, this gives the draw more bits and works the result out again in f64.
class Resolution {
 public:
  /// `terms` has a place for each node, filled in as they are traced.
  Resolution(const Graph& graph, const std::vector<Term>& terms, DType dtype);

  /// `quick` is what the node computes from the terms. `draws_at` gives a draw node's draws.
  Term refined(Id id, const Term& quick, FunctionRef<Draws(Id)> draws_at) const;

 private:
  /// The input of the node that a draw's steps would show through.
  std::optional<Id> coarse_input(const Node& node) const;
  /// The node's value if the draw that `id` comes from were `draw`.
  Value recomputed(Id id, Id input, Value draw) const;
  Term along(Id id, Value draw) const;
  Value step_of(Id draw) const;
  Value finer(Id draw, const Draws& draws) const;

  const Graph& graph_;
  const std::vector<Term>& terms_;
  DType dtype_;
  /// For a real that is a short function of one continuous draw: that draw.
  std::vector<std::optional<Id>> origins_;
  /// A real is passed on as it is. A condition on it must then agree with what is seen.
  std::vector<bool> seen_;
};

}  // namespace randjit::expression
