#pragma once

#include <vector>

#include "randjit/core/scalar.hpp"
#include "source.hpp"

namespace randjit::expression {

struct Token {
  enum class Kind : u8 { number, name, symbol, end };
  Kind kind;
  /// Keywords are symbols, in lower case. A line break that ends a statement is the symbol `;`.
  std::string_view text;
  std::size_t offset;
  Scalar number{};
};

/// The last token is `end`. Names point into the source.
std::vector<Token> tokenize(const std::shared_ptr<const Source>& source);

}  // namespace randjit::expression
