#include "cholesky.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace randjit::families {
namespace {

/// The part of the correlation matrix that the factor's columns have yet to explain.
struct Residual {
  std::size_t size;
  std::vector<f64> entries;
  /// The rows that have not been pivots, in order.
  std::vector<std::size_t> open;

  f64& at(std::size_t row, std::size_t column) { return entries[(row * size) + column]; }

  /// The first open row that is not tiny beside the others, which keeps rounding errors small.
  std::optional<std::size_t> take_pivot(f64 negligible) {
    f64 largest = 0;
    for (const std::size_t row : open) largest = std::max(largest, at(row, row));
    if (largest <= negligible) return {};
    const auto found = std::ranges::find_if(
        open, [&](std::size_t row) { return at(row, row) > std::max(largest / 64, negligible); });
    const std::size_t pivot = *found;
    open.erase(found);
    return pivot;
  }

  /// Takes out and returns the pivot's column of the factor.
  std::vector<f64> eliminate(std::size_t pivot) {
    std::vector<f64> column(size);
    column[pivot] = std::sqrt(at(pivot, pivot));
    for (const std::size_t row : open) column[row] = at(pivot, row) / column[pivot];
    for (const std::size_t row : open) {
      for (std::size_t n = open.front(); n < size; ++n) at(row, n) -= column[row] * column[n];
    }
    return column;
  }

  bool is_within(f64 tolerance) {
    return std::ranges::all_of(open, [&](std::size_t row) {
      return std::ranges::all_of(open,
                                 [&](std::size_t n) { return std::abs(at(row, n)) <= tolerance; });
    });
  }
};

/// Nothing if the matrix is not symmetric. A constant must not vary with anything.
std::optional<Residual> correlations(std::span<const f64> matrix, std::span<const f64> deviations,
                                     f64 tolerance) {
  const std::size_t size = deviations.size();
  Residual residual{size, std::vector<f64>(size * size), std::vector<std::size_t>(size)};
  std::iota(residual.open.begin(), residual.open.end(), 0);
  const auto scaled = [&](std::size_t row, std::size_t column) {
    const f64 entry = matrix[(row * size) + column];
    return entry == 0 ? 0 : entry / deviations[row] / deviations[column];
  };
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      const f64 entry = scaled(row, column);
      if (!(std::abs(entry - scaled(column, row)) <= tolerance)) return {};
      residual.at(row, column) = residual.at(column, row) = entry;
    }
  }
  return residual;
}

}  // namespace

std::optional<std::vector<f64>> cholesky_factor(std::span<const f64> matrix, std::size_t size,
                                                f64 epsilon) {
  const f64 negligible = 2 * epsilon * std::sqrt(static_cast<f64>(size));
  const f64 tolerance = std::max(256 * negligible, 1e-8);
  std::vector<f64> deviations(size);
  for (std::size_t n = 0; n < size; ++n) deviations[n] = std::sqrt(matrix[n * (size + 1)]);
  std::optional<Residual> residual = correlations(matrix, deviations, tolerance);
  if (!residual) return {};
  std::vector<f64> factor(size * size);
  for (std::size_t n = 0; const auto pivot = residual->take_pivot(negligible); ++n) {
    const std::vector<f64> column = residual->eliminate(*pivot);
    for (std::size_t row = 0; row < size; ++row) {
      factor[(row * size) + n] = column[row] * deviations[row];
    }
  }
  if (!residual->is_within(tolerance)) return {};
  return factor;
}

}  // namespace randjit::families
