#pragma once

#include "randjit/core/value.hpp"

// Functions of f32 and f64 for samplers that know where their arguments lie. Elsewhere they give
// numbers of no meaning, which are still the same on every backend.

namespace randjit::detail {

/// log(1 + x) - x, for x between -1 and 2^60.
Value bare_log1pmx(Value x);

/// 1 / tan(pi x), for x other than 0 within 1/2 of it.
Value bare_cotpi(Value x);

}  // namespace randjit::detail
