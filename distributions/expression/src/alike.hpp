#pragma once

#include <map>
#include "graph.hpp"

namespace randjit::expression {

/// A choice by number among many draws of one family, as a mixture's often is. A single draw, with
/// the chosen one's parameters and site, gives the same bits for a fraction of the code and work.
struct AlikeDraws {
  Id number;
  std::vector<Id> draws;
  /// The choices below the first.
  std::vector<Id> inner;
};

/// By the first node of each such chain of choices, outside all loops.
std::map<Id, AlikeDraws> find_alike_draws(const Graph& graph);

}  // namespace randjit::expression
