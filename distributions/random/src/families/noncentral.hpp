#pragma once

#include "continuous.hpp"
#include "counts.hpp"
#include "standard_gamma.hpp"

// Two ways to a noncentral chi-square, which its F shares. Each has draws of its own.

namespace randjit::families {

inline Param noncentrality() { return between("nonc", 0, 1e19).for_example(2); }

/// For df >= 1, the variate times `scale`: one degree of freedom takes all of the shift.
inline Value shifted_chi_square(const Draws& draws, Value df, Value nonc, Value scale) {
  const Value shifted = draws.normal(0) + sqrt(nonc);
  const Value rest = choose(
      df == 3, [&] { return draws.exponential(1) * (2 * scale); },
      [&] { return scaled_gamma(draws.operand(0), 0.5 * (df - 1), 2 * scale); });
  return fma(shifted * scale, shifted, rest);
}

/// For any df, the shape of a gamma that is half the variate.
inline Value mixed_shape(const Draws& draws, Value df, Value nonc) {
  return positive_half(df) +
         cast(df.type(), poisson_count(draws.operand(1), 0.5 * cast<f64>(nonc)));
}

}  // namespace randjit::families
