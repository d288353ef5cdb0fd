#pragma once

#include "graph.hpp"

namespace randjit::expression {

/// `FamilySpec::spread`, followed through sums and products. It is NaN where that is not enough.
Spread spread_of(const Graph& graph, std::span<const f64> slots);

}  // namespace randjit::expression
