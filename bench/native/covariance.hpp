#pragma once

// The multivariate normals' covariance is the identity plus 1 / d everywhere. Its Cholesky factor
// is dense, and has a closed form.

#include <cmath>
#include <vector>

#include "randjit/core/dtype.hpp"

namespace randjit::bench {

inline constexpr std::array<i64, 3> normal_lengths{4, 64, 512};

inline std::vector<f64> covariance(i64 length) {
  std::vector<f64> matrix(length * length, 1 / static_cast<f64>(length));
  for (i64 n = 0; n < length; ++n) matrix[n * (length + 1)] += 1;
  return matrix;
}

template <class Real>
std::vector<Real> covariance_factor(i64 length) {
  std::vector<Real> factor(length * length);
  for (i64 column = 0; column < length; ++column) {
    const auto left = static_cast<f64>(length + column);
    for (i64 row = column; row < length; ++row) {
      const f64 entry = (row == column ? left + 1 : 1) / std::sqrt(left * (left + 1));
      factor[(row * length) + column] = static_cast<Real>(entry);
    }
  }
  return factor;
}

}  // namespace randjit::bench
