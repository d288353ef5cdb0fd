#include "coefficients.hpp"
#include "format.hpp"
#include "randjit/core/math.hpp"

namespace randjit {

using namespace math;

namespace {

Value erfc_of_size(Value size) { return wide_exp(exact_product(-size, size)) * erfcx(size); }

/// erfinv(x) / x, where w = -log(1 - x^2) is at most 6.25.
Value central_ratio(Value w) { return fitted::erfinv_centre(w - 3); }

/// erfinv(x), given also 1 - x^2, which keeps its digits where x has rounded to 1.
Value invert(Value x, Value gap) {
  const Value w = -log(gap);
  const Value root = sqrt(w);
  const Value far = root * fitted::erfinv_far(1 / sqrt(root) - 0.3125);
  const Value tail = select(w < 36, fitted::erfinv_tail(root - 4), far);
  return x * select(w < 6.25, central_ratio(w), tail);
}

}  // namespace

Value erfcx(Value x) {
  return on_float("erfcx", x, [](Value a) {
    const Value finite = min(0x1p60, a);
    return fitted::scaled_erfc((finite - 3) / (finite + 3)) / (a + 0.5);
  });
}

Value erf(Value x) {
  return on_float("erf", x, [](Value a) {
    const Value outer = negate_if(a < 0, 1 - erfc_of_size(abs(a)));
    return select(abs(a) < 0.6, fma(a, fitted::erf_excess(a * a), a), outer);
  });
}

Value erfc(Value x) {
  return on_float("erfc", x, [](Value a) {
    const Value tail = erfc_of_size(abs(a));
    return select(abs(a) < 0.6, fma(-a, fitted::erf_excess(a * a), 1 - a),
                  select(a < 0, 2 - tail, tail));
  });
}

Value erfinv(Value x) {
  return on_float("erfinv", x, [](Value a) { return invert(a, fma(-a, a, 1)); });
}

Value erfinv_central(Value x) {
  return on_float("erfinv_central", x,
                  [](Value a) { return a * central_ratio(-log_positive(fma(-a, a, 1))); });
}

Value erfcinv(Value x) {
  return on_float("erfcinv", x, [](Value a) { return invert(1 - a, a * (2 - a)); });
}

}  // namespace randjit
