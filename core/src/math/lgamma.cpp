#include <numbers>

#include "coefficients.hpp"
#include "format.hpp"
#include "randjit/core/math.hpp"

namespace randjit {

using namespace math;

namespace {

/// For finite x above -1/2.
Value lgamma_unreflected(Value x) {
  // Up to here the recurrence leads to 2 + t, with |t| <= 1/2. Stirling's series does the rest.
  constexpr int last_step = 8;
  const Value n = round_even(x);
  const Value t = x - n;
  Value product = select(n < 1, abs(fma(x, x, x)), select(n < 2, x, 1));
  for (int step = 3; step <= last_step; ++step) {
    product = product * select(n < step, 1, t + (step - 1));
  }
  const Value large = n > last_step;
  const Value logarithm = log(select(large, x, product));
  constexpr f64 half_log_two_pi_over_e = 0.4189385332046727;
  return select(large, fma(x - 0.5, logarithm - 1, half_log_two_pi_over_e + stirling_tail(x)),
                fma(t, fitted::lgamma_near_two(t), negate_if(n < 2, logarithm)) + 0);
}

}  // namespace

Value stirling_tail(Value x) {
  return on_float("stirling_tail", x,
                  [](Value a) { return fitted::stirling(6 / (a + 2) - 1) / a; });
}

Value lgamma(Value x) {
  return on_float("lgamma", x, [](Value a) {
    const Value reflected = a < -0.5;
    const Value direct = lgamma_unreflected(negate_if(reflected, a));
    const Value mirror = -log(abs(a * sinpi(a)) * std::numbers::inv_pi);
    const Value result =
        select(reflected, select(mirror < infinity, mirror - direct, infinity), direct);
    return select(abs(a) == infinity, infinity, result);
  });
}

}  // namespace randjit
