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

/// The closed interval from parameter `low` to parameter `high` holds a value of the dtype.
Constraint bounds_hold_a_value();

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
