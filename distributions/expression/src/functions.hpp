#pragma once

#include "randjit/core/value.hpp"

namespace randjit::expression {

/// What a value is in the language, whichever machine type holds it.
enum class Sort : u8 { boolean, integer, real };

/// How a function's operands are converted, and what it gives.
enum class Typing : u8 {
  real,        ///< Reals to a real.
  number,      ///< Integers to an integer; otherwise like `real`.
  rounding,    ///< Like `number`, and the result is whole.
  comparison,  ///< Operands like `number`, to a boolean.
  logic,       ///< Anything, with nonzero as true, to a boolean.
  bitwise,     ///< Booleans to a boolean; otherwise like `shift`.
  shift,       ///< Integers to an integer.
};

/// A function or an operator.
struct Function {
  std::string_view name;
  std::vector<std::string_view> params;
  Typing typing;
  /// The operands have one type.
  Value (*compute)(std::span<const Value>);
  /// Integer operands are invalid where the second is zero.
  bool divides = false;
};

/// Those that are called by name.
std::span<const Function> named_functions();

/// The operator with this symbol and number of operands.
const Function& find_operator(std::string_view symbol, std::size_t operands);

}  // namespace randjit::expression
