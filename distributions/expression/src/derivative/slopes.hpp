#pragma once

#include "../graph.hpp"

// The derivative of each function and of each continuous family.

namespace randjit::expression {

bool has_slope(const Function& function);
/// The derivatives of `y = function(x)` in each operand, in any type.
Line slopes_of(const Function& function, std::span<const Value> x, Value y);

bool has_slope(const Family& family, std::size_t param);

struct SlopedDraw {
  Value value;
  /// In each parameter, with the randomness held fixed.
  Line slopes;
};

/// Takes the place of the family's sampler, which it runs once.
SlopedDraw draw_with_slopes(const Family& family, const Draws& draws, const Line& params);

}  // namespace randjit::expression
