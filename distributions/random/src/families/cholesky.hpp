#pragma once

#include <span>
#include <vector>

#include "randjit/core/dtype.hpp"

namespace randjit::families {

/// A square F, in row-major order, such that F times its transpose is `matrix`. F is lower
/// triangular unless the matrix is close to singular. `epsilon` is the precision of its entries.
/// Rejects one that is far from symmetric and positive semidefinite, on the scale of its largest
/// variance.
std::vector<f64> cholesky_factor(std::span<const f64> matrix, std::size_t size, f64 epsilon);

}  // namespace randjit::families
