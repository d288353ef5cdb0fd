#include "standard_gamma.hpp"

#include "continuous.hpp"
#include "randjit/core/word_math.hpp"

namespace randjit::families {
namespace {

/// Marsaglia and Tsang (2000), for alpha = d + 1/3 >= 1. The candidate d (1 + t)^3 is accepted with
/// probability exp(-h), where h = -3d (log(1 + t) - t + t^2/2 - t^3/3).
Value marsaglia_tsang(const Draws& draws, Value d) {
  const DType type = d.type();
  const Value spread = 1 / (3 * sqrt(d));
  return draws.first_accepted([&](Draws attempt) {
    const Value z = attempt.normal(0, type);
    const Value t = spread * z;
    const Value root = 1 + t;
    // h is 3d t^4 times the integral of s^3 / (1 + ts) over [0, 1]. A chord in place of
    // 1 / (1 + ts) gives h <= (zt)^2 (5 + t) / (60 (1 + t)), which is close and needs no logarithm.
    const Value zt = z * t;
    const Value sure = attempt.unit(1, type) * root > zt * zt * fma(t, 1.0 / 60, 1.0 / 12);
    const Value accepted = attempt.seldom(!sure, true, [&] {
      const Value h = d * fma(t * t, t - 1.5, -3 * log1pmx(t));
      return root > 0 && neg_log_unit(~attempt.bits(1, unsigned_of(type))) > h;
    });
    // Rounding 1 + t would skip most of the values near a large d.
    const Value near = fma(d * t, fma(t, t + 3, 3), d);
    return Candidate{select(t > -0.125, near, d * root * (root * root)), accepted};
  });
}

}  // namespace

GammaParts::GammaParts(const Draws& source, Value shape)
    : draws(source),
      alpha(shape),
      base(marsaglia_tsang(source,
                           shape + select(shape < 1, constant(shape.type(), 2.0 / 3), -1.0 / 3))) {}

Value GammaParts::decay() const { return select(alpha < 1, draws.exponential(0, alpha.type()), 0); }

Value GammaParts::times(Value scale) const {
  return base * choose(
                    alpha < 1, [&] { return scaled_exp(scale, decay() * (-1 / alpha)); },
                    [&] { return scale; });
}

Value standard_gamma(const Draws& draws, Value alpha) {
  return GammaParts(draws, alpha).times(constant(alpha.type(), 1));
}

Value log_standard_gamma(const Draws& draws, Value alpha) {
  const GammaParts parts(draws, alpha);
  const Value log_base = log_positive(parts.base);
  return choose(
      alpha < 1, [&] { return log_base - (parts.decay() / alpha); }, [&] { return log_base; });
}

Value log_ratio(const GammaParts& x, const GammaParts& y) {
  const Value least = min(x.alpha, y.alpha);
  const Value decays = (y.decay() * (least / y.alpha)) - (x.decay() * (least / x.alpha));
  return (log_positive(x.base) - log_positive(y.base)) + (decays / least);
}

Value gamma_median(Value alpha) {
  return select(alpha < 1, exp2(-1 / alpha) * fma(alpha, 0.825, 0.561), alpha - 0.32);
}

}  // namespace randjit::families
