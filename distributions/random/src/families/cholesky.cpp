#include "cholesky.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/interrupt.hpp"
#include "randjit/core/function_ref.hpp"

namespace randjit::families {
namespace {

/// Relative to the largest variance. A million draws would not show it.
constexpr f64 most_error = 1e-3;

/// The part of the scaled matrix that the factor's columns have yet to explain.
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
    detail::InterruptPoint::poll();
    std::vector<f64> column(size);
    column[pivot] = std::sqrt(at(pivot, pivot));
    for (const std::size_t row : open) column[row] = at(pivot, row) / column[pivot];
    for (const std::size_t row : open) {
      for (std::size_t n = open.front(); n < size; ++n) at(row, n) -= column[row] * column[n];
    }
    return column;
  }

  f64 largest_entry() {
    f64 largest = 0;
    for (const std::size_t row : open) {
      for (const std::size_t n : open) {
        largest = std::isnan(at(row, n)) ? HUGE_VAL : std::max(largest, std::abs(at(row, n)));
      }
    }
    return largest;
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

/// Takes columns until `next_pivot` has no more.
std::vector<f64> take_columns(Residual& residual, std::span<const f64> deviations,
                              FunctionRef<std::optional<std::size_t>()> next_pivot) {
  const std::size_t size = residual.size;
  std::vector<f64> factor(size * size);
  for (std::size_t n = 0; const auto pivot = next_pivot(); ++n) {
    const std::vector<f64> column = residual.eliminate(*pivot);
    for (std::size_t row = 0; row < size; ++row) {
      factor[(row * size) + n] = column[row] * deviations[row];
    }
  }
  return factor;
}

/// Keeps every variance to its last digits, however they differ. Nothing if that cannot be done.
std::optional<std::vector<f64>> from_correlations(std::span<const f64> matrix, std::size_t size,
                                                  f64 negligible) {
  const f64 tolerance = std::max(256 * negligible, 1e-8);
  std::vector<f64> deviations(size);
  for (std::size_t n = 0; n < size; ++n) deviations[n] = std::sqrt(matrix[n * (size + 1)]);
  std::optional<Residual> residual = correlations(matrix, deviations, tolerance);
  if (!residual) return {};
  std::vector<f64> factor =
      take_columns(*residual, deviations, [&] { return residual->take_pivot(negligible); });
  if (residual->largest_entry() > tolerance) return {};
  return factor;
}

/// For a matrix that is a difference of larger ones, as a posterior's is, so that all its entries
/// have errors of one size. It takes the largest pivot first, and stops where that is mere error.
std::vector<f64> from_largest_variance(std::span<const f64> matrix, std::size_t size,
                                       f64 negligible) {
  f64 largest = 0;
  for (std::size_t n = 0; n < size; ++n) largest = std::max(largest, matrix[n * (size + 1)]);
  Residual residual{size, std::vector<f64>(size * size), std::vector<std::size_t>(size)};
  std::iota(residual.open.begin(), residual.open.end(), 0);
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t column = 0; column < size; ++column) {
      const f64 entry = matrix[(row * size) + column];
      const f64 mirror = matrix[(column * size) + row];
      if (std::abs(entry - mirror) > most_error * largest) {
        detail::reject("has {} at [{}, {}] and {} at [{}, {}]; it must be symmetric", entry, row,
                       column, mirror, column, row);
      }
      if (row == column && entry < -most_error * largest) {
        detail::reject("has {0} at [{1}, {1}]; a variance must not be negative", entry, row);
      }
      residual.at(row, column) = ((entry / largest) + (mirror / largest)) / 2;
    }
  }
  const auto next_pivot = [&]() -> std::optional<std::size_t> {
    if (residual.open.empty()) return {};
    const auto variance = [&](std::size_t row) { return residual.at(row, row); };
    const auto [lowest, highest] = std::ranges::minmax_element(residual.open, {}, variance);
    // In a semidefinite matrix no entry exceeds the largest variance.
    const std::size_t pivot = *highest;
    f64 error = std::max(negligible, -variance(*lowest));
    for (const std::size_t row : residual.open) {
      if (std::abs(residual.at(pivot, row)) > 2 * variance(pivot)) error = HUGE_VAL;
    }
    if (!(variance(pivot) > 2 * error)) return {};
    residual.open.erase(highest);
    return pivot;
  };
  std::vector<f64> factor =
      take_columns(residual, std::vector(size, std::sqrt(largest)), next_pivot);
  if (const f64 left = residual.largest_entry(); left > most_error) {
    detail::reject(
        "is not positive semidefinite: it misses by {:.2g} times its largest variance, and may by "
        "{}",
        left, most_error);
  }
  return factor;
}

}  // namespace

std::vector<f64> cholesky_factor(std::span<const f64> matrix, std::size_t size, f64 epsilon) {
  const f64 negligible = 2 * epsilon * std::sqrt(static_cast<f64>(size));
  if (auto factor = from_correlations(matrix, size, negligible)) return std::move(*factor);
  return from_largest_variance(matrix, size, negligible);
}

}  // namespace randjit::families
