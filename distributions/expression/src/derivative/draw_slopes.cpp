#include <map>
#include <numbers>

#include "implicit.hpp"
#include "randjit/core/math.hpp"
#include "randjit/distributions/registry.hpp"
#include "slopes.hpp"

namespace randjit::expression {
namespace {

using std::numbers::sqrt2;

/// One call of a family. The rules compute in f64, whatever the draw's precision.
struct Call {
  const Family& family;
  const Draws& draws;
  const Line& given;

  Value operator[](std::size_t n) const { return cast<f64>(given[n]); }
  Value sample() const { return cast<f64>(family.spec().sample(draws, given)); }
  /// The same randomness with other parameters, perhaps by a family that shares this one's draws.
  Value sample(std::string_view name, Line params) const {
    for (Value& param : params) param = cast(draws.real(), param);
    return cast<f64>(randjit::family(name).spec().sample(draws, params));
  }
};

SlopedDraw located(const Call& p) { return {p.sample(), {1, p.sample(p.family.name(), {0, 1})}}; }
SlopedDraw scaled(const Call& p) { return {p.sample(), {p.sample(p.family.name(), {1})}}; }

SlopedDraw uniform(const Call& p) {
  const Value share = p.draws.unit(0);
  return {p.sample(), {1 - share, share}};
}

SlopedDraw lognormal(const Call& p) {
  const Value x = p.sample();
  return {x, {x, x * cast<f64>(p.draws.normal(0))}};
}

/// For a variate whose logarithm, without the scale, is in inverse proportion to the shape.
SlopedDraw root_of(const Call& p, Value logarithm_at_one) {
  const Value x = p.sample();
  const Value logarithm = logarithm_at_one / p[0];
  return {x, {-x * logarithm / p[0], exp(logarithm)}};
}

Value exponential_of(const Call& p) { return cast<f64>(p.draws.exponential(0)); }
SlopedDraw weibull(const Call& p) { return root_of(p, log(exponential_of(p))); }
SlopedDraw pareto(const Call& p) { return root_of(p, exponential_of(p)); }
SlopedDraw power(const Call& p) { return root_of(p, -exponential_of(p)); }

SlopedDraw triangular(const Call& p) {
  const Value x = p.sample();
  const Value is_low = x < p[1];
  const Value end = select(is_low, p[0], p[2]);
  const auto share = [&](Value other) {
    return select(x == end, 0, (x - end) / (2 * (other - end)));
  };
  const Value in_mode = share(p[1]);
  const Value in_far_end = share(select(is_low, p[2], p[0]));
  const Value in_end = 1 - in_mode - in_far_end;
  return {x, {select(is_low, in_end, in_far_end), in_mode, select(is_low, in_far_end, in_end)}};
}

SlopedDraw log_gamma(const Call& p) {
  const Value log_x = p.sample();
  return {log_x, {log_gamma_slope(p[0], log_x)}};
}

SlopedDraw gamma_of(const Call& p, Value alpha, Value scale) {
  const Value log_x = p.sample("log_gamma", {alpha});
  const Value x = select(alpha > 0, exp(log_x), 0);
  return {x * scale, {select(x > 0, x * scale * log_gamma_slope(alpha, log_x), 0), x}};
}

SlopedDraw gamma(const Call& p) { return gamma_of(p, p[0], p[1]); }

SlopedDraw chi_square(const Call& p) {
  const SlopedDraw half = gamma_of(p, 0.5 * p[0], constant(DType::f64, 2));
  return {half.value, {0.5 * half.slopes[0]}};
}

SlopedDraw beta(const Call& p) {
  const Value x = p.sample();
  const auto slope = [&](bool in_a) {
    return select(p[0] > 0 && p[1] > 0, x * (1 - x) * logit_beta_slope(x, 1 - x, p[0], p[1], in_a),
                  0);
  };
  return {x, {slope(true), slope(false)}};
}

/// For the beta variate with these odds, and halves of these shapes.
Value odds_slope(Value odds, Value df1, Value df2, bool in_first) {
  return 0.5 *
         logit_beta_slope(1 / (1 + (1 / odds)), 1 / (1 + odds), 0.5 * df1, 0.5 * df2, in_first);
}

SlopedDraw student_t(const Call& p) {
  const Value t = p.sample();
  const Value df = p[0];
  // There the two terms would cancel.
  const auto nearly_normal = [&] { return -t * fma(t, t, 1) / (4 * df * df); };
  const auto exact = [&] {
    return 0.5 * t * ((1 / df) + odds_slope(t * t / df, constant(DType::f64, 1), df, false));
  };
  return {t, {choose(df > 2e4 || t == 0, nearly_normal, exact)}};
}

SlopedDraw fisher_f(const Call& p) {
  const Value x = p.sample();
  // An infinite df leaves the other's derivative at its limit.
  const Value df1 = min(p[0], 1e12);
  const Value df2 = min(p[1], 1e12);
  const Value odds = x * df1 / df2;
  return {x,
          {x * (odds_slope(odds, df1, df2, true) - (1 / df1)),
           x * (odds_slope(odds, df1, df2, false) + (1 / df2))}};
}

/// The normal law's upper tail over its density, for z >= 0.
Value mills_ratio(Value z) { return erfcx(z / sqrt2) * (1 / (sqrt2 * std::numbers::inv_sqrtpi)); }

SlopedDraw inverse_gaussian(const Call& p) {
  const Value x = p.sample();
  const Value root = sqrt(p[1] / x);
  const Value ratio = x / p[0];
  const Value in_mean =
      select(is_finite(p[1]), 2 * root * ratio * ratio * mills_ratio(root * (ratio + 1)), 1);
  // Scaling both parameters scales the variate.
  return {x, {in_mean, (x - (p[0] * in_mean)) / p[1]}};
}

/// How z moves with the bounds a and b of a standard normal, where b is the further from 0.
std::array<Value, 2> bound_slopes(Value a, Value z, Value b) {
  const auto density_ratio = [](Value at, Value over) {
    return exp(0.5 * (over - at) * (over + at));
  };
  // Masses are counted over the density at a, or at 0 if that lies inside.
  const auto mass_above = [&](Value at) {
    const Value far = mills_ratio(abs(at)) * density_ratio(at, max(a, 0));
    return select(at < 0, (sqrt2 / std::numbers::inv_sqrtpi) - far, far);
  };
  const Value is_flat = (b - a) * (1 + b) < 1e-6;
  const Value mass = mass_above(a) - mass_above(b);
  const Value linear = select(b > a, (z - a) / (b - a), 0.5);
  const Value below = select(is_flat, linear, (mass_above(a) - mass_above(z)) / mass);
  const Value above = select(is_flat, 1 - linear, (mass_above(z) - mass_above(b)) / mass);
  return {above * density_ratio(a, z), below * density_ratio(b, z)};
}

SlopedDraw truncated_normal(const Call& p) {
  const Value x = p.sample();
  // Past these, a bound is as good as infinite.
  const auto standard = [&](Value at) { return clamp((at - p[0]) / p[1], -1e100, 1e100); };
  const Value a = standard(p[2]);
  const Value z = standard(x);
  const Value b = standard(p[3]);
  const Value flips = a + b < 0;
  const auto [near, far] =
      bound_slopes(select(flips, -b, a), select(flips, -z, z), select(flips, -a, b));
  const Value is_spread = p[1] > 0;
  const Value in_low = select(is_spread, select(flips, far, near), cast<f64>(p[0] < p[2]));
  const Value in_high = select(is_spread, select(flips, near, far), cast<f64>(p[0] > p[3]));
  return {x,
          {1 - in_low - in_high, select(is_spread, z - (a * in_low) - (b * in_high), 0), in_low,
           in_high}};
}

SlopedDraw von_mises(const Call& p) { return {p.sample(), {1}}; }

const std::map<std::string_view, SlopedDraw (*)(const Call&)>& rules() {
  static const auto& all = *new std::map<std::string_view, SlopedDraw (*)(const Call&)>{
      {"uniform", uniform},
      {"normal", located},
      {"cauchy", located},
      {"laplace", located},
      {"logistic", located},
      {"gumbel", located},
      {"exponential", scaled},
      {"rayleigh", scaled},
      {"lognormal", lognormal},
      {"weibull", weibull},
      {"pareto", pareto},
      {"power", power},
      {"triangular", triangular},
      {"log_gamma", log_gamma},
      {"gamma", gamma},
      {"chi_square", chi_square},
      {"beta", beta},
      {"student_t", student_t},
      {"fisher_f", fisher_f},
      {"inverse_gaussian", inverse_gaussian},
      {"truncated_normal", truncated_normal},
      {"von_mises", von_mises}};
  return all;
}

}  // namespace

bool has_slope(const Family& family, std::size_t param) {
  return rules().contains(family.name()) && (family.name() != "von_mises" || param == 0);
}

SlopedDraw draw_with_slopes(const Family& family, const Draws& draws, const Line& params) {
  return rules().at(family.name())({family, draws, params});
}

}  // namespace randjit::expression
