#include "continuous/laws.hpp"

#include <fmt/format.h>

#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <map>
#include <numbers>

#include <boost/math/distributions/non_central_chi_squared.hpp>

namespace randjit::test {
namespace {

using Real = long double;
using std::exp;
using std::expm1;
using std::log;
using std::sqrt;

constexpr f64 inf = HUGE_VAL;
constexpr Real pi = std::numbers::pi_v<Real>;

Real normal_cdf(Real z) { return std::erfc(-z / sqrt(2.0L)) / 2; }

/// log P(Z > z), far beyond where the probability underflows.
Real log_normal_tail(Real z) {
  if (z < 100) return log(normal_cdf(-z));
  return (-z * z / 2) - log(z * sqrt(2 * pi)) + std::log1p((3 / (z * z) - 1) / (z * z));
}

Real gamma_cdf(Real alpha, Real x) {
  // Wilson and Hilferty's error is about 0.005 / alpha.
  if (alpha > 1e5)
    return normal_cdf((std::cbrt(x / alpha) - 1 + 1 / (9 * alpha)) * 3 * sqrt(alpha));
  if (x < 1e-30) return exp(alpha * log(x) - std::lgamma(alpha + 1));
  return x > 1e7 ? 1 : boost::math::gamma_p(alpha, x);
}

Real log_gamma_cdf(Real alpha, Real x) {
  return x < -100 ? exp(alpha * x - std::lgamma(alpha + 1)) : gamma_cdf(alpha, exp(x));
}

/// P(X / Y <= odds) for gammas of shapes a and b.
Real odds_cdf(Real a, Real b, Real odds) {
  if (b > 1e15) return gamma_cdf(a, odds * b);
  return odds < 1 ? boost::math::ibeta(a, b, odds / (1 + odds))
                  : boost::math::ibetac(b, a, 1 / (1 + odds));
}

Real student_cdf(Real df, Real x) {
  return 0.5L + std::copysign(odds_cdf(0.5, df / 2, x * x / df), x) / 2;
}

Real truncated_cdf(Real a, Real b, Real z) {
  if (b - a < 1e-12) return (z - a) / (b - a);
  if (a < -b) return 1 - truncated_cdf(-b, -a, -z);
  return expm1(log_normal_tail(z) - log_normal_tail(a)) /
         expm1(log_normal_tail(b) - log_normal_tail(a));
}

Real triangular_cdf(Real low, Real mode, Real high, Real x) {
  return x < mode ? (x - low) * (x - low) / ((high - low) * (mode - low))
                  : 1 - (high - x) * (high - x) / ((high - low) * (high - mode));
}

Real von_mises_cdf(Real mean, f64 kappa, Real x) {
  const f64 reach = std::min<f64>(pi, 8 / sqrt(kappa));
  const auto density = [&](f64 t) { return exp(-2 * kappa * std::pow(std::sin(t / 2), 2)); };
  const auto integral = [&](f64 to) {
    return boost::math::quadrature::gauss<f64, 30>::integrate(density, 0.0, std::min(to, reach));
  };
  const auto unwrapped = [&](Real angle) {
    const Real turns = std::rint(angle / (2 * pi));
    const f64 rest = angle - 2 * pi * turns;
    return turns + std::copysign(integral(std::abs(rest)), rest) / (2 * integral(reach));
  };
  mean = std::atan2(std::sin(mean), std::cos(mean));
  return unwrapped(x - mean) - unwrapped(-pi - mean);
}

Real inverse_gaussian_cdf(Real mean, Real lam, Real x) {
  const Real root = sqrt(lam / x);
  return normal_cdf(root * (x / mean - 1)) +
         exp(2 * lam / mean + log_normal_tail(root * (x / mean + 1)));
}

Real noncentral_cdf(f64 df, f64 nonc, Real x) {
  if (nonc > 1e6) return normal_cdf(sqrt(x - (df - 1)) - sqrt(Real{nonc}));
  if (x < 1e-30) return exp(-nonc / 2) * gamma_cdf(df / 2, x / 2);
  return x > 1e7 ? 1 : cdf(boost::math::non_central_chi_squared(df, nonc), static_cast<f64>(x));
}

Real noncentral_odds_cdf(Real a, Real b, Real mean, Real odds) {
  Real sum = 0;
  Real weight = exp(-mean);
  for (int n = 0; n < 20 + (4 * mean); weight *= mean / ++n)
    sum += weight * odds_cdf(a + n, b, odds);
  return sum;
}

using Params = std::array<Real, 4>;
using Cdf = Real (*)(const Params&, Real);

// clang-format off
const std::map<std::string, Cdf> on_positive_numbers{
    {"exponential", [](const Params& p, Real x) { return -expm1(-x / p[0]); }},
    {"rayleigh", [](const Params& p, Real x) { return -expm1(-x * x / (2 * p[0] * p[0])); }},
    {"weibull", [](const Params& p, Real x) { return -expm1(-std::pow(x / p[1], p[0])); }},
    {"lognormal", [](const Params& p, Real x) { return normal_cdf((log(x) - p[0]) / p[1]); }},
    {"gamma", [](const Params& p, Real x) { return gamma_cdf(p[0], x / p[1]); }},
    {"chi_square", [](const Params& p, Real x) { return gamma_cdf(p[0] / 2, x / 2); }},
    {"fisher_f", [](const Params& p, Real x) { return odds_cdf(p[0] / 2, p[1] / 2, x * p[0] / p[1]); }},
    {"noncentral_chi_square", [](const Params& p, Real x) { return noncentral_cdf(p[0], p[1], x); }},
    {"noncentral_f", [](const Params& p, Real x) { return noncentral_odds_cdf(p[0] / 2, p[1] / 2, p[2] / 2, x * p[0] / p[1]); }},
    {"inverse_gaussian", [](const Params& p, Real x) { return inverse_gaussian_cdf(p[0], p[1], x); }},
};

const std::map<std::string, Cdf> on_all_numbers{
    {"log_gamma", [](const Params& p, Real x) { return log_gamma_cdf(p[0], x); }},
    {"student_t", [](const Params& p, Real x) { return student_cdf(p[0], x); }},
    {"cauchy", [](const Params& p, Real x) { return 0.5L + std::atan((x - p[0]) / p[1]) / pi; }},
    {"logistic", [](const Params& p, Real x) { return 1 / (1 + exp((p[0] - x) / p[1])); }},
    {"gumbel", [](const Params& p, Real x) { return exp(-exp((p[0] - x) / p[1])); }},
    {"laplace", [](const Params& p, Real x) {
       return 0.5L + std::copysign(expm1(-std::abs(x - p[0]) / p[1]), x - p[0]) / 2; }},
};

const std::vector<Case> in_both_types{
    {"exponential", {1}}, {"exponential", {1e-30}}, {"exponential", {1e38}},
    {"rayleigh", {2}}, {"rayleigh", {1e-30}}, {"rayleigh", {1e38}},
    {"weibull", {1.5, 2}}, {"weibull", {0.01, 1}}, {"weibull", {0.05, 1e30}}, {"weibull", {1000, 3}},
    {"lognormal", {0.5, 1}}, {"lognormal", {0, 100}}, {"lognormal", {0, 1e-3}}, {"lognormal", {-80, 5}},
    {"pareto", {3, 2}}, {"pareto", {0.01, 1e-30}}, {"pareto", {1000, 1}},
    {"cauchy", {1, 2}}, {"cauchy", {0, 1e36}}, {"laplace", {1, 2}}, {"laplace", {-2e38, 1e38}},
    {"logistic", {1, 2}}, {"logistic", {0, 1e-30}}, {"gumbel", {1, 2}}, {"gumbel", {0, 1e38}},
    {"gamma", {2.5, 2}}, {"gamma", {0.3, 1}}, {"gamma", {1, 1}}, {"gamma", {0.9999, 1}},
    {"gamma", {1.0001, 1}}, {"gamma", {30, 1}}, {"gamma", {1e4, 1e-3}}, {"gamma", {1e8, 1}},
    {"gamma", {0.01, 1e30}}, {"gamma", {1e-4, 1}},
    {"log_gamma", {0.5}}, {"log_gamma", {1e-3}}, {"log_gamma", {1e-6}}, {"log_gamma", {1e-30}},
    {"log_gamma", {1}}, {"log_gamma", {1e4}},
    {"chi_square", {3}}, {"chi_square", {1}}, {"chi_square", {0.01}}, {"chi_square", {1e7}},
    {"beta", {2, 5}}, {"beta", {1, 1}}, {"beta", {0.5, 0.5}}, {"beta", {1e-3, 1e-3}},
    {"beta", {1e-4, 3}}, {"beta", {4, 0.2}}, {"beta", {1e5, 3e5}}, {"beta", {0.5, 1e30}},
    {"beta", {2, 3e38}}, {"beta", {1e-39, 3e-39}},
    {"student_t", {2}}, {"student_t", {1}}, {"student_t", {0.1}}, {"student_t", {0.01}},
    {"student_t", {30}}, {"student_t", {1e8}}, {"student_t", {3e38}},
    {"fisher_f", {5, 10}}, {"fisher_f", {1, 1}}, {"fisher_f", {0.01, 0.02}}, {"fisher_f", {0.1, 50}},
    {"fisher_f", {1e5, 1e5}}, {"fisher_f", {3, 1e30}},
    {"triangular", {-1, 0.5, 2}}, {"triangular", {0, 0, 1}}, {"triangular", {-1, 0, 0}},
    {"triangular", {-3e38, 2e38, 3e38}}, {"triangular", {0, 1e-34, 1e-30}},
    {"von_mises", {1, 2}}, {"von_mises", {0, 0}}, {"von_mises", {3, 1e-4}}, {"von_mises", {-3.1, 50}},
    {"von_mises", {1e9, 1}}, {"von_mises", {0, 1e8}}, {"von_mises", {0, 3e38}},
    {"inverse_gaussian", {1, 2}}, {"inverse_gaussian", {1, 1e-6}}, {"inverse_gaussian", {1, 1e7}},
    {"inverse_gaussian", {1e20, 1e-20}}, {"inverse_gaussian", {1e-30, 1e-30}},
    {"power", {3}}, {"power", {0.01}}, {"power", {1000}},
    {"noncentral_chi_square", {2, 2}}, {"noncentral_chi_square", {3, 2}}, {"noncentral_chi_square", {1, 0}},
    {"noncentral_chi_square", {1.01, 5}}, {"noncentral_chi_square", {0.99, 50}},
    {"noncentral_chi_square", {0.01, 1}}, {"noncentral_chi_square", {0.5, 1e8}}, {"noncentral_chi_square", {7, 1e8}},
    {"noncentral_f", {2, 10, 4}}, {"noncentral_f", {1, 2, 0}}, {"noncentral_f", {3, 1, 25}},
    {"noncentral_f", {0.02, 0.05, 1}}, {"noncentral_f", {5, 1e30, 2}},
    {"truncated_normal", {0.5, 1, -2, 2}}, {"truncated_normal", {0, 1, -inf, inf}},
    {"truncated_normal", {0, 0.02, -2, 2}}, {"truncated_normal", {0, 1, 0, inf}},
    {"truncated_normal", {0, 1, 0.67, 4}}, {"truncated_normal", {0, 1, 0.68, inf}},
    {"truncated_normal", {0, 1, -0.3, 0.3}}, {"truncated_normal", {0, 1, -0.5, 0.1}},
    {"truncated_normal", {0, 1, 8, 9}}, {"truncated_normal", {0, 1, 5.5, 1e6}},
    {"truncated_normal", {0, 1, -40, -39}}, {"truncated_normal", {3, 2, -inf, -57}},
    {"truncated_normal", {-1e4, 1, 0, inf}}, {"truncated_normal", {-1, 1, 0, 1e-5}},
    {"truncated_normal", {0, 1e30, -1e-30, 2e-30}}, {"truncated_normal", {-3e38, 2e38, 1e38, 3e38}},
};

const std::vector<Case> only_in_f64{
    {"gamma", {1e15, 1}}, {"gamma", {1e22, 1}}, {"gamma", {1e-3, 1e300}}, {"log_gamma", {1e-300}},
    {"log_gamma", {1e15}}, {"student_t", {1e-3}}, {"student_t", {1e300}}, {"beta", {3, 1e300}},
    {"weibull", {1e10, 1}}, {"pareto", {1e10, 1}}, {"von_mises", {1, 1e12}}, {"von_mises", {0, 1e300}},
    {"inverse_gaussian", {1, 1e12}}, {"inverse_gaussian", {1e200, 1e-200}},
    {"triangular", {-1e308, 1e308, 1.7e308}}, {"truncated_normal", {0, 1, 1e4, inf}},
    {"truncated_normal", {0, 1, 1, 1.00001}},
};
// clang-format on

Law bounded_law(const std::string& family, const Params& p) {
  const auto law = [](auto cdf, Real low, Real high, bool closed = true) {
    return Law{cdf, static_cast<f64>(low), static_cast<f64>(high), closed};
  };
  if (family == "beta") {
    return law([=](Real x) { return odds_cdf(p[0], p[1], x / (1 - x)); }, 0, 1, false);
  }
  if (family == "power") return law([=](Real x) { return std::pow(x, p[0]); }, 0, 1, false);
  if (family == "pareto") {
    return law([=](Real x) { return -expm1(p[0] * log(p[1] / x)); }, p[1], inf);
  }
  if (family == "triangular") {
    return law([=](Real x) { return triangular_cdf(p[0], p[1], p[2], x); }, p[0], p[2]);
  }
  if (family == "von_mises") {
    return law([=](Real x) { return von_mises_cdf(p[0], p[1], x); }, -pi, pi);
  }
  const auto z = [=](Real x) { return (x - p[0]) / p[1]; };
  return law([=](Real x) { return truncated_cdf(z(p[2]), z(p[3]), z(x)); }, p[2], p[3]);
}

}  // namespace

std::string Case::to_string() const {
  std::string text = family;
  for (const f64 param : params) text += fmt::format(" {}", param);
  return text;
}

Law law_of(const Case& which, DType dtype) {
  Params p{};
  for (std::size_t n = 0; n < which.params.size(); ++n) {
    p[n] = dtype == DType::f64 ? which.params[n] : static_cast<f32>(which.params[n]);
  }
  for (const auto* table : {&on_positive_numbers, &on_all_numbers}) {
    if (const auto found = table->find(which.family); found != table->end()) {
      return {[p, cdf = found->second](Real x) { return cdf(p, x); },
              table == &on_all_numbers ? -inf : 0, inf};
    }
  }
  return bounded_law(which.family, p);
}

std::vector<Case> cases_for(DType dtype) {
  std::vector<Case> cases = in_both_types;
  if (dtype == DType::f64) cases.insert(cases.end(), only_in_f64.begin(), only_in_f64.end());
  return cases;
}

}  // namespace randjit::test
