#pragma once

#include "terms.hpp"

namespace randjit::expression {

/// One element of the graph, as `draws.dtype()`. It is invalid if an invalid value reaches it.
Value trace_graph(const Graph& graph, const Draws& draws, std::span<const Value> slots);

// The host's checks must agree with the kernel on these. `dtype` is the output's.

/// The dtype that a draw is made for.
DType drawn_as(const Graph& graph, const Node& draw, DType dtype);
/// What a draw's parameter is given.
Value argument_for(const Param& param, const Term& term, DType drawn);
/// Rejects a stochastic rounding that has no dtype to round to.
DType rounded_to(const Node& round, DType dtype);

}  // namespace randjit::expression
