#pragma once

#include "randjit/distributions/family.hpp"

// The samplers that only expressions have.

namespace randjit::expression {

/// How many bits `round_stochastically` reads at first.
inline constexpr int rounding_bits = 16;

/// The f32 `x` as one of its two neighbours in a narrower float type, the nearer being the
/// likelier.
Value round_stochastically(const Draws& draws, Value x, DType dtype);

/// Takes `components` weights, and gives the number of one component.
Family component_choice(std::size_t components);

}  // namespace randjit::expression
