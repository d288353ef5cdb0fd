#include "cholesky.hpp"

#include <algorithm>
#include <array>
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

/// Takes `shares[k]` times each of `count` columns from `row`, in order. Several at once spare the
/// row's loads and stores, and change no rounding.
template <int count>
void subtract(f64* __restrict row, const f64* columns, std::size_t size, std::size_t first,
              std::size_t own) {
  std::array<f64, count> shares{};
  for (int k = 0; k < count; ++k) shares[k] = columns[(k * size) + own];
  for (std::size_t n = first; n < size; ++n) {
    f64 entry = row[n];
    for (int k = 0; k < count; ++k) entry -= shares[k] * columns[(k * size) + n];
    row[n] = entry;
  }
}

/// The part of the scaled matrix that the factor's columns have yet to explain. Only its diagonal
/// is kept up to date, and a row is worked out when it is needed.
class Residual {
 public:
  /// `entries` are symmetric.
  Residual(std::vector<f64> entries, std::size_t size)
      : open(size), size_(size), entries_(std::move(entries)) {
    std::iota(open.begin(), open.end(), 0);
    columns_.reserve(size * size);
    for (std::size_t n = 0; n < size; ++n) diagonal_.push_back(entries_[n * (size + 1)]);
  }

  /// The rows that have not been pivots, in order.
  std::vector<std::size_t> open;

  f64 variance(std::size_t row) const { return diagonal_[row]; }

  /// Right where the column is open.
  std::vector<f64> row(std::size_t own) const {
    constexpr int at_once = 8;
    detail::InterruptPoint::poll();
    std::vector<f64> row(&entries_[own * size_], &entries_[own * size_] + size_);
    const std::size_t taken = columns_.size() / size_;
    std::size_t k = 0;
    for (; k + at_once <= taken; k += at_once) {
      subtract<at_once>(row.data(), &columns_[k * size_], size_, open.front(), own);
    }
    for (; k < taken; ++k) subtract<1>(row.data(), &columns_[k * size_], size_, open.front(), own);
    return row;
  }

  /// Takes out the column of the factor that `pivot`, with this row, gives.
  void eliminate(std::size_t pivot, const std::vector<f64>& row) {
    std::erase(open, pivot);
    columns_.resize(columns_.size() + size_);
    f64* column = &columns_[columns_.size() - size_];
    const f64 root = std::sqrt(diagonal_[pivot]);
    column[pivot] = root;
    for (const std::size_t n : open) {
      column[n] = row[n] / root;
      diagonal_[n] -= column[n] * column[n];
    }
  }

  f64 largest_entry() const {
    f64 largest = 0;
    for (const std::size_t own : open) {
      const std::vector<f64> entries = row(own);
      for (const std::size_t n : open) {
        largest = std::isnan(entries[n]) ? HUGE_VAL : std::max(largest, std::abs(entries[n]));
      }
    }
    return largest;
  }

  /// The columns so far, in row-major order, with each row times its deviation.
  std::vector<f64> into_factor(std::span<const f64> deviations) {
    std::ranges::fill(entries_, 0);
    for (std::size_t k = 0; k * size_ < columns_.size(); ++k) {
      for (std::size_t n = 0; n < size_; ++n)
        entries_[(n * size_) + k] = columns_[(k * size_) + n] * deviations[n];
    }
    return std::move(entries_);
  }

 private:
  std::size_t size_;
  std::vector<f64> entries_;
  std::vector<f64> diagonal_;
  std::vector<f64> columns_;
};

/// The first open row that is not tiny beside the others, which keeps rounding errors small.
std::optional<std::size_t> first_fair_pivot(const Residual& residual, f64 negligible) {
  f64 largest = 0;
  for (const std::size_t row : residual.open) largest = std::max(largest, residual.variance(row));
  if (largest <= negligible) return {};
  return *std::ranges::find_if(residual.open, [&](std::size_t row) {
    return residual.variance(row) > std::max(largest / 64, negligible);
  });
}

/// Nothing if the matrix is not symmetric. A constant must not vary with anything.
std::optional<Residual> correlations(std::span<const f64> matrix, std::span<const f64> deviations,
                                     f64 tolerance) {
  const std::size_t size = deviations.size();
  std::vector<f64> entries(size * size);
  const auto scaled = [&](std::size_t row, std::size_t column) {
    const f64 entry = matrix[(row * size) + column];
    return entry == 0 ? 0 : entry / deviations[row] / deviations[column];
  };
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      const f64 entry = scaled(row, column);
      if (!(std::abs(entry - scaled(column, row)) <= tolerance)) return {};
      entries[(row * size) + column] = entries[(column * size) + row] = entry;
    }
  }
  return Residual(std::move(entries), size);
}

/// Keeps every variance to its last digits, however they differ. Nothing if that cannot be done.
std::optional<std::vector<f64>> from_correlations(std::span<const f64> matrix, std::size_t size,
                                                  f64 negligible) {
  const f64 tolerance = std::max(256 * negligible, 1e-8);
  std::vector<f64> deviations(size);
  for (std::size_t n = 0; n < size; ++n) deviations[n] = std::sqrt(matrix[n * (size + 1)]);
  std::optional<Residual> residual = correlations(matrix, deviations, tolerance);
  if (!residual) return {};
  while (const auto pivot = first_fair_pivot(*residual, negligible)) {
    residual->eliminate(*pivot, residual->row(*pivot));
  }
  if (residual->largest_entry() > tolerance) return {};
  return residual->into_factor(deviations);
}

/// For a matrix that is a difference of larger ones, as a posterior's is, so that all its entries
/// have errors of one size. It takes the largest pivot first, and stops where that is mere error.
std::vector<f64> from_largest_variance(std::span<const f64> matrix, std::size_t size,
                                       f64 negligible) {
  f64 largest = 0;
  for (std::size_t n = 0; n < size; ++n) largest = std::max(largest, matrix[n * (size + 1)]);
  std::vector<f64> entries(size * size);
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
      entries[(row * size) + column] = ((entry / largest) + (mirror / largest)) / 2;
    }
  }
  Residual residual(std::move(entries), size);
  while (!residual.open.empty()) {
    const auto variance = [&](std::size_t row) { return residual.variance(row); };
    const auto [lowest, highest] = std::ranges::minmax_element(residual.open, {}, variance);
    const std::size_t pivot = *highest;
    const std::vector<f64> row = residual.row(pivot);
    f64 error = std::max(negligible, -variance(*lowest));
    // In a semidefinite matrix no entry exceeds the largest variance.
    for (const std::size_t n : residual.open) {
      if (std::abs(row[n]) > 2 * variance(pivot)) error = HUGE_VAL;
    }
    if (!(variance(pivot) > 2 * error)) break;
    residual.eliminate(pivot, row);
  }
  if (const f64 left = residual.largest_entry(); left > most_error) {
    detail::reject(
        "is not positive semidefinite: it misses by {:.2g} times its largest variance, and may by "
        "{}",
        left, most_error);
  }
  return residual.into_factor(std::vector(size, std::sqrt(largest)));
}

}  // namespace

std::vector<f64> cholesky_factor(std::span<const f64> matrix, std::size_t size, f64 epsilon) {
  const f64 negligible = 2 * epsilon * std::sqrt(static_cast<f64>(size));
  if (auto factor = from_correlations(matrix, size, negligible)) return std::move(*factor);
  return from_largest_variance(matrix, size, negligible);
}

}  // namespace randjit::families
