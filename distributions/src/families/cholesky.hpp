#pragma once

#include <optional>
#include <span>
#include <vector>

#include "randjit/core/dtype.hpp"

namespace randjit::families {

/// A square F, in row-major order, such that F times its transpose is `matrix`. Nothing unless the
/// matrix is symmetric and positive semidefinite, up to errors of a few times `epsilon` in each
/// entry. F is lower triangular unless the matrix is close to singular.
std::optional<std::vector<f64>> cholesky_factor(std::span<const f64> matrix, std::size_t size,
                                                f64 epsilon);

}  // namespace randjit::families
