#pragma once

#include "randjit/core/value.hpp"

// Functions as XLA's CPU backend evaluates them on a processor with FMA. The f32 results have its
// bits. In f64 it calls the C library's log and erf, for which ours stand in. Narrower floats
// compute in f32.

namespace randjit::detail {

/// For x in (-1, 0].
Value xla_log1p(Value x);
/// For x in (-1, 1).
Value xla_erfinv(Value x);
Value xla_erf(Value x);

}  // namespace randjit::detail
