#pragma once

#include "randjit/distributions/draws.hpp"

// Gamma variates of scale 1, for the samplers that are built from them. Each computes in the type
// of `alpha`, f32 or f64, for any finite alpha > 0. Each uses draw 0 and loop 0 of `draws`, so give
// it draws of its own, such as `draws.operand(0)`.

namespace randjit::families {

/// May round to 0 when alpha is small.
Value standard_gamma(const Draws& draws, Value alpha);

/// The logarithm of the same variate, which stays finite for alpha down to about 1e-37 in f32 and
/// 1e-306 in f64.
Value log_standard_gamma(const Draws& draws, Value alpha);

/// A gamma variate as `base * exp(-decay() / alpha)`, a form that cannot underflow.
struct GammaParts {
  GammaParts(const Draws& source, Value shape);

  /// A standard exponential below alpha = 1, and otherwise 0. Ask for it in a branch that
  /// only small shapes take.
  Value decay() const;
  /// The variate times `scale`.
  Value times(Value scale) const;

  Draws draws;
  Value alpha;
  /// Positive, finite and not subnormal.
  Value base;
};

/// log(x / y). It is never NaN, however small both shapes are.
Value log_ratio(const GammaParts& x, const GammaParts& y);

/// Within 5%.
Value gamma_median(Value alpha);

}  // namespace randjit::families
