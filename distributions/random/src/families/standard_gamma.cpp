#include "standard_gamma.hpp"

#include "continuous.hpp"
#include "randjit/core/word_math.hpp"

namespace randjit::families {
namespace {

/// Marsaglia and Tsang (2000) need alpha >= 1, and centre their candidates on d = alpha - 1/3.
/// A smaller alpha is raised by 1, and the variate multiplied by exp(-decay / alpha) afterwards.
Value centre_for(Value alpha) {
  return alpha + select(alpha < 1, constant(alpha.type(), 2.0 / 3), -1.0 / 3);
}

Value decay(const Draws& draws, u32 number, Value alpha) {
  return select(alpha < 1, draws.exponential(number, alpha.type()), 0);
}

/// The candidate d (1 + t)^3. If its root is positive, it is accepted with probability
/// exp(-penalty).
struct Proposal {
  Proposal(Value centre, Value normal)
      : d(centre), z(normal), t(normal * (1 / (3 * sqrt(centre)))), root(1 + t) {}

  Value penalty() const { return d * fma(t * t, t - 1.5, -3 * log1pmx(t)); }

  /// Just above `root * penalty()`, with no logarithm. The penalty is 3d t^4 times the integral of
  /// s^3 / (1 + ts) over [0, 1], and this has the chord of 1 / (1 + ts) in its place.
  Value bound() const {
    const Value zt = z * t;
    return zt * zt * fma(t, 1.0 / 60, 1.0 / 12);
  }

  /// Rounding 1 + t first would skip most of the values near a large d.
  Value cube_times(Value factor) const {
    const Value near = fma(factor * t, fma(t, t + 3, 3), factor);
    return select(t > -0.125, near, factor * root * (root * root));
  }

  Value d;
  Value z;
  Value t;
  Value root;
};

/// Accepts with probability exp(-penalty), given that penalty <= bound / weight. A weight that is
/// not positive rejects. `bound` is never negative.
Value accepts(const Draws& attempt, Value bound, Value weight, FunctionRef<Value()> penalty) {
  const DType type = bound.type();
  // The exponential is -log(1 - u), which is at least u.
  const Value sure = attempt.unit(1, type) * weight > bound;
  return attempt.seldom(!sure, true, [&] {
    return weight > 0 && neg_log_unit(~attempt.bits(1, unsigned_of(type))) > penalty();
  });
}

}  // namespace

Value raised_gamma(const Draws& draws, Value alpha) {
  const Value d = centre_for(alpha);
  return draws.until_accepted([&](Draws attempt) {
    const Proposal x(d, attempt.normal(0, d.type()));
    return Candidate{x.cube_times(d),
                     accepts(attempt, x.bound(), x.root, [&] { return x.penalty(); })};
  });
}

Value scaled_gamma(const Draws& draws, Value alpha, Value scale) {
  const Value raised = raised_gamma(draws, alpha);
  const auto lowered = [&] {
    return scaled_exp(scale, decay(draws, 0, alpha) * (-1 / abs(alpha)));
  };
  return raised * choose(alpha < 1, lowered, [&] { return scale; });
}

Value standard_gamma(const Draws& draws, Value alpha) {
  return scaled_gamma(draws, alpha, constant(alpha.type(), 1));
}

Value log_standard_gamma(const Draws& draws, Value alpha) {
  const Value raised = log_positive(raised_gamma(draws, alpha));
  const auto lowered = [&] { return raised - (decay(draws, 0, alpha) / alpha); };
  return choose(alpha < 1, lowered, [&] { return raised; });
}

GammaQuotient::GammaQuotient(const Draws& draws, Value top_alpha, Value bottom_alpha)
    : draws_(draws), alphas_{top_alpha, bottom_alpha} {
  const Value one = constant(top_alpha.type(), 1);
  relative_ = draws.until_accepted([&](Draws attempt) {
    const Proposal x(centre(0), attempt.normal(0, one.type()));
    const Proposal y(centre(1), attempt.normal(2, one.type()));
    // The pair stands or falls together, on one uniform.
    const Value weight = max(x.root, 0) * max(y.root, 0);
    const Value bound = abs(fma(x.bound(), y.root, y.bound() * x.root));
    const auto penalty = [&] { return x.penalty() + y.penalty(); };
    return Candidate{x.cube_times(one) / y.cube_times(one),
                     accepts(attempt, bound, weight, penalty)};
  });
}

Value GammaQuotient::centre(int side) const { return centre_for(alphas_.at(side)); }

Value GammaQuotient::logarithm() const {
  const Value least = min(alphas_[0], alphas_[1]);
  const Value top = decay(draws_, 0, alphas_[0]) * (least / alphas_[0]);
  const Value bottom = decay(draws_, 1, alphas_[1]) * (least / alphas_[1]);
  const Value centres = log_positive(centre(0)) - log_positive(centre(1));
  return (log_positive(relative_) + centres) + ((bottom - top) / least);
}

Value gamma_median(Value alpha) {
  return select(alpha < 1, exp2(-1 / abs(alpha)) * fma(alpha, 0.825, 0.561), alpha - 0.32);
}

}  // namespace randjit::families
