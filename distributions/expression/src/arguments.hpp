#pragma once

#include "graph.hpp"

// Gives a graph's slots their values: numbers and arrays as they are, and the parts of tables.

namespace randjit::expression {

/// Rejects a parameter that is both indexed and read at each element.
void require_tables_indexed(const Graph& graph);

/// Texts share a family, but each checks with its own graph, which knows its own places. The copy
/// keeps `memory` alive.
Family checked_family(const Family& family, const std::shared_ptr<const Graph>& graph,
                      std::vector<std::shared_ptr<const void>> memory = {});

Distribution bind_graph(const Family& family, const std::shared_ptr<const Graph>& graph,
                        std::span<const NamedParam> params);

}  // namespace randjit::expression
