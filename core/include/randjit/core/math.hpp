#pragma once

#include <initializer_list>

#include "randjit/core/value.hpp"

// Elementary and special functions of floats, written in the kernel language, so they give the same
// bits on every device and on the host. f16 and bf16 compute in f32; a literal counts as f64.
// Zeros, infinities and NaN behave as in C. Only sin, cos and tan hold a branch. The manual gives
// each function's worst error.

namespace randjit {

/// c[0] + c[1] x + c[2] x^2 + ..., with one fma for each step.
Value horner(Value x, std::initializer_list<Value> coefficients);

Value log(Value x);
Value log2(Value x);
Value log1p(Value x);
/// log1p(x) - x, without the cancellation near 0.
Value log1pmx(Value x);

Value exp(Value x);
Value exp2(Value x);
Value expm1(Value x);
Value pow(Value x, Value y);
Value tanh(Value x);

Value sin(Value x);
Value cos(Value x);
Value tan(Value x);
/// sin(pi x), and so on. These are cheaper than the three above.
Value sinpi(Value x);
Value cospi(Value x);
Value tanpi(Value x);
Value atan(Value x);
Value atan2(Value y, Value x);

Value erf(Value x);
Value erfc(Value x);
Value erfinv(Value x);
Value erfcinv(Value x);
/// log |Gamma(x)|.
Value lgamma(Value x);

// The rest hold on a range. Outside it they are safe to call, and the result is meaningless but,
// unless the argument is NaN, still the same on every device.

/// `log`, with the same bits, for x that is positive, finite and not subnormal.
Value log_positive(Value x);
/// `exp`, with the same bits, for |x| up to 87 in f32 and 708 in f64.
Value exp_bounded(Value x);
/// `erfinv`, with the same bits, for |x| up to 0.999.
Value erfinv_central(Value x);
/// exp(x^2) erfc(x), for x >= 0.
Value erfcx(Value x);
/// What Stirling's formula leaves out, about 1 / (12 x), for x >= 1:
///     lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + stirling_tail(x)
///     log(x!)   = (x + 1/2) log(x) - x + log(2 pi) / 2 + stirling_tail(x)
Value stirling_tail(Value x);

}  // namespace randjit
