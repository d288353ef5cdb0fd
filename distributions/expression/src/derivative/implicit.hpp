#pragma once

#include "randjit/core/value.hpp"

// How a variate moves with a shape parameter while its CDF stays the same (Figurnov, Mohamed and
// Mnih, 2018). All arguments and results are f64.

namespace randjit::expression {

Value digamma(Value x);

/// The derivative in `alpha` of the logarithm of a standard gamma variate.
Value log_gamma_slope(Value alpha, Value log_x);

/// That of log(x / y) for a beta(a, b) variate x, in a or else in b. `y` is 1 - x.
Value logit_beta_slope(Value x, Value y, Value a, Value b, bool in_a);

}  // namespace randjit::expression
