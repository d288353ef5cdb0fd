#pragma once

#include <string>

#include "sobol.hpp"

namespace randjit::detail {

/// An element's scrambled Sobol point, which hands its coordinates to draws as they are reached.
class QuasiPoint {
 public:
  /// `directions` is the number of a buffer that holds `sobol_directions`.
  QuasiPoint(u32 directions, const Quad<Value>& key, Value position)
      : directions_(directions), key_(key), number_(low_half(position)) {}

  /// A u64 fraction.
  Value next_coordinate();

 private:
  u32 directions_;
  Quad<Value> key_;
  Value number_;
  Var dimension_{DType::u32, 0};
};

/// The f64 standard normal with that fraction below it.
Value normal_quantile(Value fraction);

/// The built-in families that can invert a coordinate, as a list for an error.
std::string invertible_names();

}  // namespace randjit::detail
