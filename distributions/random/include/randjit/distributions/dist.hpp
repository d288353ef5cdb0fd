// Written by scripts/generate.py.
// clang-format off
#pragma once

#include "randjit/distributions/registry.hpp"

/// A function for each built-in distribution, as in `fill(client, key, dist::normal(0, 2), out)`.
namespace randjit::dist {

/// In place of a parameter that is left out, as `weights` is where `logits` is given.
inline constexpr f64 absent = std::numeric_limits<f64>::quiet_NaN();
inline constexpr f64 infinity = std::numeric_limits<f64>::infinity();

/// Gives every value of the dtype, by default as u32.
inline Distribution bits() {
  return family("bits")();
}

/// Gives [low, high), by default as f32. `low` is in (-inf, inf). `high` is in (-inf, inf).
inline Distribution uniform(const ParamValue& low = 0, const ParamValue& high = 1) {
  return family("uniform")(low, high);
}

/// Gives all numbers, to 6.76 std from the mean (9.49 in f64), by default as f32. `mean` is in
/// (-inf, inf). `std` is in [0, inf).
inline Distribution normal(const ParamValue& mean = 0, const ParamValue& std = 1) {
  return family("normal")(mean, std);
}

/// Gives (0, inf), to 22.9 times scale (45.1 in f64), by default as f32. `scale` is in [0, inf).
inline Distribution exponential(const ParamValue& scale = 1) {
  return family("exponential")(scale);
}

/// Gives (0, inf), by default as f32. `mean` is in (-inf, inf). `std` is in [0, inf).
inline Distribution lognormal(const ParamValue& mean = 0, const ParamValue& std = 1) {
  return family("lognormal")(mean, std);
}

/// Gives [low, high], by default as f32. `mean` is in (-inf, inf). `std` is in [0, inf). `low` is
/// in [-inf, inf). `high` is in (-inf, inf].
inline Distribution truncated_normal(const ParamValue& mean = 0, const ParamValue& std = 1, const ParamValue& low = -infinity, const ParamValue& high = infinity) {
  return family("truncated_normal")(mean, std, low, high);
}

/// Gives (0, inf), by default as f32. `alpha` is in [0, inf). `scale` is in [0, inf).
inline Distribution gamma(const ParamValue& alpha, const ParamValue& scale = 1) {
  return family("gamma")(alpha, scale);
}

/// Gives all numbers, by default as f32. `alpha` is in (0, inf).
inline Distribution log_gamma(const ParamValue& alpha) {
  return family("log_gamma")(alpha);
}

/// Gives (0, 1), by default as f32. `alpha` is in [0, inf). `beta` is in [0, inf).
inline Distribution beta(const ParamValue& alpha, const ParamValue& beta) {
  return family("beta")(alpha, beta);
}

/// Gives (0, inf), by default as f32. `df` is in [0, inf).
inline Distribution chi_square(const ParamValue& df) {
  return family("chi_square")(df);
}

/// Gives all numbers, by default as f32. `df` is in (0, inf].
inline Distribution student_t(const ParamValue& df) {
  return family("student_t")(df);
}

/// Gives (0, inf), by default as f32. `df1` is in (0, inf]. `df2` is in (0, inf].
inline Distribution fisher_f(const ParamValue& df1, const ParamValue& df2) {
  return family("fisher_f")(df1, df2);
}

/// Gives all numbers, by default as f32. `loc` is in (-inf, inf). `scale` is in [0, inf).
inline Distribution cauchy(const ParamValue& loc = 0, const ParamValue& scale = 1) {
  return family("cauchy")(loc, scale);
}

/// Gives all numbers, by default as f32. `loc` is in (-inf, inf). `scale` is in [0, inf).
inline Distribution laplace(const ParamValue& loc = 0, const ParamValue& scale = 1) {
  return family("laplace")(loc, scale);
}

/// Gives all numbers, by default as f32. `loc` is in (-inf, inf). `scale` is in [0, inf).
inline Distribution logistic(const ParamValue& loc = 0, const ParamValue& scale = 1) {
  return family("logistic")(loc, scale);
}

/// Gives all numbers, by default as f32. `loc` is in (-inf, inf). `scale` is in [0, inf).
inline Distribution gumbel(const ParamValue& loc = 0, const ParamValue& scale = 1) {
  return family("gumbel")(loc, scale);
}

/// Gives (0, inf), by default as f32. `k` is in (0, inf]. `scale` is in [0, inf).
inline Distribution weibull(const ParamValue& k, const ParamValue& scale = 1) {
  return family("weibull")(k, scale);
}

/// Gives [scale, inf), by default as f32. `alpha` is in (0, inf]. `scale` is in (0, inf).
inline Distribution pareto(const ParamValue& alpha, const ParamValue& scale = 1) {
  return family("pareto")(alpha, scale);
}

/// Gives (0, inf), by default as f32. `scale` is in [0, inf).
inline Distribution rayleigh(const ParamValue& scale = 1) {
  return family("rayleigh")(scale);
}

/// Gives [low, high], by default as f32. `low` is in (-inf, inf). `mode` is in (-inf, inf). `high`
/// is in (-inf, inf).
inline Distribution triangular(const ParamValue& low, const ParamValue& mode, const ParamValue& high) {
  return family("triangular")(low, mode, high);
}

/// Gives [-pi, pi], by default as f32. `mean` is in [-1000000000000000, 1000000000000000]. `kappa`
/// is in [0, inf).
inline Distribution von_mises(const ParamValue& mean, const ParamValue& kappa) {
  return family("von_mises")(mean, kappa);
}

/// Gives (0, inf), by default as f32. `mean` is in (0, inf). `lam` is in (0, inf].
inline Distribution inverse_gaussian(const ParamValue& mean, const ParamValue& lam) {
  return family("inverse_gaussian")(mean, lam);
}

/// Gives (0, 1), by default as f32. `alpha` is in (0, inf].
inline Distribution power(const ParamValue& alpha) {
  return family("power")(alpha);
}

/// Gives (0, inf), by default as f32. `df` is in (0, inf). `nonc` is in [0, 1e+19].
inline Distribution noncentral_chi_square(const ParamValue& df, const ParamValue& nonc) {
  return family("noncentral_chi_square")(df, nonc);
}

/// Gives (0, inf), by default as f32. `df1` is in (0, inf). `df2` is in (0, inf). `nonc` is in [0,
/// 1e+19].
inline Distribution noncentral_f(const ParamValue& df1, const ParamValue& df2, const ParamValue& nonc) {
  return family("noncentral_f")(df1, df2, nonc);
}

/// Gives 0 and 1, by default as bool. `p` is in [0, 1].
inline Distribution bernoulli(const ParamValue& p = 0.5) {
  return family("bernoulli")(p);
}

/// Gives low to high - 1, up to the whole of i64 or u64, by default as i64. `low` is in (-inf,
/// inf). `high` is in (-inf, inf).
inline Distribution integers(const ParamValue& low, const ParamValue& high) {
  return family("integers")(low, high);
}

/// Gives -1 and 1, by default as i64.
inline Distribution rademacher() {
  return family("rademacher")();
}

/// Gives 0, 1, 2, ..., by default as i64. `rate` is in [0, 9.2e+18].
inline Distribution poisson(const ParamValue& rate) {
  return family("poisson")(rate);
}

/// Gives 0 to n, by default as i64. `n` is in [0, 9.2e+18]. `p` is in [0, 1].
inline Distribution binomial(const ParamValue& n, const ParamValue& p) {
  return family("binomial")(n, p);
}

/// Gives 1, 2, 3, ..., by default as i64. `p` is in [1e-300, 1].
inline Distribution geometric(const ParamValue& p) {
  return family("geometric")(p);
}

/// Gives 0, 1, 2, ... failures, by default as i64. `n` is in [0, inf). `p` is in [1e-300, 1].
inline Distribution negative_binomial(const ParamValue& n, const ParamValue& p) {
  return family("negative_binomial")(n, p);
}

/// Gives max(0, draws - bad) to min(good, draws), by default as i64. `good` is in [0, 4.6e+18].
/// `bad` is in [0, 4.6e+18]. `draws` is in [0, 9.2e+18].
inline Distribution hypergeometric(const ParamValue& good, const ParamValue& bad, const ParamValue& draws) {
  return family("hypergeometric")(good, bad, draws);
}

/// Gives 1, 2, 3, ... below 2^53, by default as i64. `alpha` is in (1, inf).
inline Distribution zipf(const ParamValue& alpha) {
  return family("zipf")(alpha);
}

/// Gives 1, 2, 3, ..., by default as i64. `p` is in [0, 1).
inline Distribution logseries(const ParamValue& p) {
  return family("logseries")(p);
}

/// Gives the classes from 0 on; give either weights or logits, by default as i64. `weights` is in
/// [0, inf). `logits` is in [-inf, inf).
inline Distribution categorical(const ParamValue& weights = absent, const ParamValue& logits = absent) {
  return family("categorical")(weights, logits);
}

/// Gives shares along the last axis that add up to 1, by default as f32. `alpha` is in [0, 1e+28).
inline Distribution dirichlet(const ParamValue& alpha) {
  return family("dirichlet")(alpha);
}

/// Gives counts along the last axis that add up to n; give either weights or logits, by default as
/// i64. `n` is in [0, 9.2e+18]. `weights` is in [0, inf). `logits` is in [-inf, inf).
inline Distribution multinomial(const ParamValue& n, const ParamValue& weights = absent, const ParamValue& logits = absent) {
  return family("multinomial")(n, weights, logits);
}

/// Gives counts along the last axis that add up to draws; colors are whole numbers, by default as
/// i64. `colors` is in [0, 9007199254740992). `draws` is in [0, 4.6e+18].
inline Distribution multivariate_hypergeometric(const ParamValue& colors, const ParamValue& draws) {
  return family("multivariate_hypergeometric")(colors, draws);
}

/// Gives vectors along the last axis; cov is symmetric and positive semidefinite, by default as
/// f32. `mean` is in (-inf, inf). `cov` is in (-inf, inf).
inline Distribution multivariate_normal(const ParamValue& mean, const ParamValue& cov) {
  return family("multivariate_normal")(mean, cov);
}

/// Gives 0 to n - 1 along the last axis, whose length n is unless an index is given, by default as
/// i64. `n` is in [1, 1.152921504606847e+18].
inline Distribution permutation(const ParamValue& n = absent) {
  return family("permutation")(n);
}

/// Gives points of [0, 1)^d along the last axis, with d up to 3667, by default as f64. `scramble`
/// is in [0, 1].
inline Distribution sobol(const ParamValue& scramble = 1) {
  return family("sobol")(scramble);
}

}  // namespace randjit::dist
