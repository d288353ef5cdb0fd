#pragma once

#include "randjit/core/math.hpp"
#include "randjit/distributions/family.hpp"

// What the continuous families share.

namespace randjit::families {

/// The usual `scale`: 1 by default, and 0 gives a constant.
Param scale_param();

/// A family of `loc + scale * standard(draws)`, whose median is `loc + scale * standard_median`.
FamilySpec location_scale(FamilySpec spec, Value (*standard)(const Draws&),
                          f64 standard_median = 0);

/// For a family whose first two parameters are a location and a scale.
inline Spread located_and_scaled(std::span<const f64> params) { return {params[0], params[1]}; }

// These are for parameters `low` and `high` that are marked as bounds. Equal ones give a constant.

Constraint bounds_in_order();
/// The interval between them holds a value of the dtype.
Constraint bounds_hold_a_value(bool includes_high);
/// The dtype reaches both, so that keeping results within them clips none.
Constraint bounds_fit();
/// `x` kept within the bounds as they were given, even after it is rounded to the dtype.
Value within_bounds(const Draws& draws, Value x, Value low, Value high, bool includes_high);

/// A uniform u in (0, 1) as its distance from the nearer end: u below 1/2 and u - 1 from there on.
/// It is never 0, and every bit of the draw counts at both ends.
Value signed_unit(const Draws& draws, u32 number);

/// scale * exp(x), which overflows or underflows only if the product does.
Value scaled_exp(Value scale, Value x);

/// Keeps a result from rounding to 0, unless `scale` is 0.
Value keep_positive(const Draws& draws, Value x, Value scale);

/// Half of a positive number, but never 0.
inline Value positive_half(Value x) { return x - (0.5 * x); }

}  // namespace randjit::families
