#include "math/catalogue.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "randjit/core/math.hpp"

namespace randjit::test {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;

/// Newton's method for erf(y) = x, or erfc(y) = x, where x is strictly inside the range.
int refine_root(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t mode, bool complement) {
  if (mpfr_number_p(y) == 0) mpfr_set_d(y, 0.5, mode);
  Exact step;
  for (int n = 0; n < 2; ++n) {
    (complement ? mpfr_erfc : mpfr_erf)(step, y, mode);
    mpfr_sub(step, step, x, mode);
    const long double at = mpfr_get_ld(y, mode);
    const long double slope = (complement ? -2 : 2) * inv_sqrtpi * std::exp(-at * at);
    mpfr_set_ld(step, step.rounded() / slope, mode);
    mpfr_sub(y, y, step, mode);
  }
  return 0;
}

int exact_erfinv(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t mode) {
  // At zero, at the ends and beyond them, it agrees with atanh.
  if (mpfr_regular_p(x) == 0 || mpfr_cmpabs_ui(x, 1) >= 0) return mpfr_atanh(y, x, mode);
  return refine_root(y, x, mode, false);
}

int exact_erfcinv(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t mode) {
  const f64 at = mpfr_get_d(x, mode);
  if (at > 0 && at < 0.5) return refine_root(y, x, mode, true);
  return exact_erfinv(y, Exact(at < 0 ? 2 : 1 - at), mode);
}

f64 screen_erfcinv(f64 x, f64 y) {
  if (!(x > 0 && x < 2)) return std::atanh(x < 0 ? 2 : 1 - x);
  return std::isfinite(y) ? y + (std::erfc(y) - x) * std::exp(y * y) / (2 * inv_sqrtpi) : 0;
}

f64 screen_erfinv(f64 x, f64 y) {
  if (x == 0 || !(std::abs(x) < 1)) return std::atanh(x);
  return std::isfinite(y) ? y - (std::erf(y) - x) * std::exp(y * y) / (2 * inv_sqrtpi) : 0;
}

int exact_log1pmx(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t mode) {
  const f64 at = mpfr_get_d(x, mode);
  if (at == HUGE_VAL) return mpfr_neg(y, x, mode);
  if (std::abs(at) < 1e-22) return mpfr_mul_d(y, x, -at * 0.5, mode);
  mpfr_log1p(y, x, mode);
  return mpfr_sub(y, y, x, mode);
}

f64 screen_log1pmx(f64 x, f64 /*guess*/) {
  if (std::abs(x) < 1e-5) return x * x * (x / 3 - 0.5);
  return x == HUGE_VAL ? -x : std::log1p(x) - x;
}

int exact_lgamma(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t mode) {
  int sign = 0;
  return mpfr_lgamma(y, &sign, x, mode);
}

f64 stirling_series(long double x) {
  const long double z = 1 / (x * x);
  return (1.0L / 12 - z * (1.0L / 360 - z * (1.0L / 1260 - z / 1680))) / x;
}

int exact_stirling_tail(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t mode) {
  const f64 at = mpfr_get_d(x, mode);
  if (at > 1e10) return mpfr_set_ld(y, 1.0L / 12 / at, mode);
  Exact term;
  Exact logarithm;
  mpfr_lngamma(y, x, mode);
  mpfr_add(y, y, x, mode);
  mpfr_log(logarithm, x, mode);
  mpfr_sub_d(term, x, 0.5, mode);
  mpfr_mul(term, term, logarithm, mode);
  mpfr_sub(y, y, term, mode);
  mpfr_const_pi(term, mode);
  mpfr_mul_2ui(term, term, 1, mode);
  mpfr_sqrt(term, term, mode);
  mpfr_log(term, term, mode);
  return mpfr_sub(y, y, term, mode);
}

f64 screen_stirling_tail(f64 x, f64 /*guess*/) {
  if (x > 16) return stirling_series(x);
  return std::lgamma(x) - (x - 0.5) * std::log(x) + x - std::log(2 * pi) / 2;
}

long double erfcx_series(long double x) {
  const long double z = 0.5L / (x * x);
  return std::numbers::inv_sqrtpi_v<long double> / x * (1 - z * (1 - 3 * z * (1 - 5 * z)));
}

int exact_erfcx(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t mode) {
  if (mpfr_cmp_d(x, 1000) > 0) return mpfr_set_ld(y, erfcx_series(mpfr_get_ld(x, mode)), mode);
  Exact growth;
  mpfr_sqr(growth, x, mode);
  mpfr_exp(growth, growth, mode);
  mpfr_erfc(y, x, mode);
  return mpfr_mul(y, y, growth, mode);
}

f64 screen_erfcx(f64 x, f64 /*guess*/) {
  return x > 25 ? erfcx_series(x) : std::exp(x * x) * std::erfc(x);
}

f64 screen_sinpi(f64 x, f64 /*guess*/) {
  const f64 whole = std::rint(x);
  if (x == whole) return x * 0;
  return std::sin(pi * (x - whole)) * (whole / 2 == std::rint(whole / 2) ? 1 : -1);
}

f64 screen_cospi(f64 x, f64 /*guess*/) {
  return std::sin(pi * (0.5 - std::abs(x - 2 * std::rint(x / 2))));
}

template <f64 (*function)(f64)>
f64 libm(f64 x, f64 /*guess*/) {
  return function(x);
}

}  // namespace

f64 ulp_error(DType type, f64 got, long double want, f64 least_size) {
  if (std::isnan(got) || std::isnan(want))
    return std::isnan(got) == std::isnan(want) ? 0 : HUGE_VAL;
  if (got == 0 && want == 0) return std::signbit(got) == std::signbit(want) ? 0 : HUGE_VAL;
  const bool single = type == DType::f32;
  // An infinity stands for every number from the first power of two that is out of range.
  const long double top = single ? 0x1p128L : 0x1p1024L;
  const long double ours = std::clamp<long double>(got, -top, top);
  if (std::isinf(want) && got != want) return HUGE_VAL;
  want = std::clamp(want, -top, top);
  const f64 size = std::clamp<long double>(std::abs(want), least_size, top / 2);
  const int exponent = std::max(std::ilogb(size), single ? -126 : -1022) - (single ? 23 : 52);
  return static_cast<f64>(std::abs(ours - want) / std::ldexp(1.0, exponent));
}

f64 Unary::least_size(f64 x) const { return x < -2 && name == "lgamma" ? 16 : 0; }

f64 Unary::error(DType type, f64 x, f64 got) const {
  Exact want(got);
  exact(want, Exact(x), MPFR_RNDN);
  return ulp_error(type, got, want.rounded(), least_size(x));
}

f64 Unary::screened_error(f64 x, f64 got) const {
  return ulp_error(DType::f32, got, screen(x, got), least_size(x));
}

const std::vector<Unary>& unary_functions() {
  // clang-format off
  static const std::vector<Unary> all{
      {"log", log, 1.5, 1.5, {0, 4}, mpfr_log, libm<std::log>},
      {"log2", log2, 1.5, 1.5, {0, 4}, mpfr_log2, libm<std::log2>},
      {"log1p", log1p, 2, 2, {-1, 2}, mpfr_log1p, libm<std::log1p>},
      {"log1pmx", log1pmx, 5, 5, {-1, 2}, exact_log1pmx, screen_log1pmx},
      {"exp", exp, 1.5, 1.5, {-750, 750}, mpfr_exp, libm<std::exp>},
      {"exp2", exp2, 1.5, 1.5, {-1100, 1100}, mpfr_exp2, libm<std::exp2>},
      {"expm1", expm1, 2, 2, {-2, 2}, mpfr_expm1, libm<std::expm1>},
      {"tanh", tanh, 3, 3, {-2, 2}, mpfr_tanh, libm<std::tanh>},
      {"sin", sin, 1.5, 1.5, {-100, 100}, mpfr_sin, libm<std::sin>},
      {"cos", cos, 1.5, 1.5, {-100, 100}, mpfr_cos, libm<std::cos>},
      {"tan", tan, 3, 3, {-100, 100}, mpfr_tan, libm<std::tan>},
      {"sinpi", sinpi, 1.5, 1.5, {-4, 4}, mpfr_sinpi, screen_sinpi},
      {"cospi", cospi, 1.5, 1.5, {-4, 4}, mpfr_cospi, screen_cospi},
      {"tanpi", tanpi, 3, 3, {-4, 4}, mpfr_tanpi,
       [](f64 x, f64 guess) { return screen_sinpi(x, guess) / screen_cospi(x, guess); }},
      {"atan", atan, 2.5, 2.5, {-3, 3}, mpfr_atan, libm<std::atan>},
      {"erf", erf, 2.1, 2, {-3, 3}, mpfr_erf, libm<std::erf>},
      {"erfc", erfc, 6, 6, {-2, 28}, mpfr_erfc, libm<std::erfc>},
      {"erfinv", erfinv, 4, 4, {-1, 1}, exact_erfinv, screen_erfinv},
      {"erfcinv", erfcinv, 4, 4, {0, 2}, exact_erfcinv, screen_erfcinv},
      {"lgamma", lgamma, 8, 8, {-12, 12}, exact_lgamma, libm<std::lgamma>},
      {"erfcx", erfcx, 6, 6, {0, 10}, exact_erfcx, screen_erfcx,
       [](f64 x) { return x >= 0; }},
      {"stirling_tail", stirling_tail, 2.5, 2.5, {1, 20}, exact_stirling_tail, screen_stirling_tail,
       [](f64 x) { return x >= 1; }},
  };
  // clang-format on
  return all;
}

}  // namespace randjit::test
