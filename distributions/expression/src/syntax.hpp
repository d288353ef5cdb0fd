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
    element,      ///< `parts[0][parts[1], ...]`.
    several,      ///< Results, with commas between them.
    block,        ///< Statements, then the result unless they yield.
    // A statement is one of these, or else a value with its name as a label.
    loop,   ///< `for text in parts[0] { parts[1]; ... }`, where the first is a call of range.
    yield,  ///< `yield parts[0]`.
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
