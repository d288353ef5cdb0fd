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

/// The same variate times `scale`, which underflows only if the product does. It is 0 for an
/// alpha of 0.
Value scaled_gamma(const Draws& draws, Value alpha, Value scale);

/// The variate of shape alpha, or alpha + 1 below 1. It is positive, finite and not subnormal.
Value raised_gamma(const Draws& draws, Value alpha);

/// The quotient of two independent gammas, which is all that beta and F need. One loop draws both,
/// and draw 1 is used as well.
class GammaQuotient {
 public:
  GammaQuotient(const Draws& draws, Value top_alpha, Value bottom_alpha);

  /// Whether a shape is below 1, in which case only the logarithm is available.
  Value needs_logarithm() const { return alphas_[0] < 1 || alphas_[1] < 1; }
  /// Never NaN, however small both shapes are.
  Value logarithm() const;
  /// The quotient is `relative() * centre(0) / centre(1)`. None of the three overflows.
  Value relative() const { return relative_; }
  Value centre(int side) const;

 private:
  Draws draws_;
  std::array<Value, 2> alphas_;
  Value relative_;
};

/// Within 5%.
Value gamma_median(Value alpha);

}  // namespace randjit::families
