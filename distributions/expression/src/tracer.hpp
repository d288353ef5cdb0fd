#pragma once

#include "terms.hpp"

namespace randjit::expression {

/// The results at one element, in `dtypes`. It is invalid if an invalid value reaches one.
Line trace_graph(const Graph& graph, const Draws& draws, std::span<const Value> slots,
                 std::span<const DType> dtypes);

/// For a graph that yields: calls `put(place, value)` for each value, as `draws.dtype()`, and gives
/// their u64 number.
Value trace_path(const Graph& graph, const Draws& draws, std::span<const Value> slots,
                 FunctionRef<void(Value, Value)> put);

// The host's checks must agree with the kernel on these. `dtype` is the output's.

/// The dtype that a draw is made for.
DType drawn_as(const Graph& graph, const Node& draw, DType dtype);
/// What a draw's parameter is given.
Value argument_for(const Param& param, const Term& term, DType drawn);
/// Rejects a stochastic rounding that has no dtype to round to.
DType rounded_to(const Node& round, DType dtype);

}  // namespace randjit::expression
