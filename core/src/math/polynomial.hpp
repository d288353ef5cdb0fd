#pragma once

#include <initializer_list>

#include "randjit/core/value.hpp"

namespace randjit::fitted {

/// Coefficients for each float type, from the constant term up.
struct Polynomial {
  std::initializer_list<f32> for_f32;
  std::initializer_list<f64> for_f64;

  /// The polynomial at `x`, times `factor`, which must be a power of two or its negative.
  Value operator()(Value x, f64 factor = 1) const;
  /// x p(x) + addend, in the shortest chain of operations.
  Value times_x_plus(Value x, Value addend) const;
};

}  // namespace randjit::fitted
