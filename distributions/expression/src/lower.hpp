#pragma once

#include "graph.hpp"

namespace randjit::expression {

/// The family that samples `graph`. Its parameters are the graph's slots.
Family lower(const std::shared_ptr<const Graph>& graph);

/// Rejects the arguments of calls, and broken constraints, that depend on numbers alone.
void check_scalars(const Graph& graph, std::span<const ParamValue> slots, DType dtype);

}  // namespace randjit::expression
