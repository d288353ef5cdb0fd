#pragma once

#include <vector>

#include "randjit/core/scalar.hpp"
#include "source.hpp"

namespace randjit::expression {

/// An expression as it was written. Runs of operators are flat, so depth comes only from nesting.
struct Syntax {
  enum class Kind : u8 {
    number,
    name,
    list,
    call,         ///< `text(parts...)`, where a named argument has a label.
    prefix,       ///< `text parts[0]`.
    chain,        ///< Left to right. Each part but the first has its operator as a label.
    comparisons,  ///< Like `chain`, but `a < b < c` is `a < b and b < c`.
    conditional,  ///< `parts[0] if parts[1] else parts[2]`.
    block,        ///< Values with their names as labels, then the result.
  };
  Kind kind;
  Location where;
  std::string text{};
  Scalar number{};
  std::vector<Syntax> parts{};
  std::string label{};
  std::size_t label_offset = 0;

  Location label_location() const { return {where.source, label_offset}; }
};

Syntax parse(Source source);

}  // namespace randjit::expression
