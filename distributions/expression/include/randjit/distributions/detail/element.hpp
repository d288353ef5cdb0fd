#pragma once

#include "randjit/core/detail/ir.hpp"
#include "randjit/distributions/engine.hpp"
#include "randjit/distributions/family.hpp"

namespace randjit::detail {

/// One element of a fill, as a program for one unit.
struct ElementProgram {
  /// Its parameters are an output of one element, the key's k and s, the position, and then the
  /// distribution's. An expression's literals are compiled in.
  Program program;
  /// For each of the distribution's: its name, and its value unless that was a tensor.
  std::vector<std::pair<std::string, std::optional<Scalar>>> params;
};

ElementProgram trace_element(const Distribution& distribution, DType dtype, Engine engine);

}  // namespace randjit::detail
