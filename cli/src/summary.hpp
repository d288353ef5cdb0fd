#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

#include "randjit/core/dtype.hpp"

namespace randjit::cli {

/// Statistics and a histogram of values that arrive in chunks, gathered in one pass.
class Summary {
 public:
  explicit Summary(DType dtype) : dtype_(dtype) {}

  void add(std::span<const std::byte> bytes);
  std::string to_string() const;

 private:
  /// Holds every 64-bit integer, and the square of every double.
  using Wide = long double;

  void choose_bins(std::span<const std::byte> bytes);
  void add_finite(std::span<const Wide> values);
  std::string exact(Wide value) const;
  std::string label(std::size_t bin) const;
  std::string histogram() const;

  DType dtype_;
  std::vector<Wide> first_;
  u64 finite_ = 0;
  u64 infinite_ = 0;
  u64 not_numbers_ = 0;
  Wide mean_ = 0;
  Wide squared_deviations_ = 0;
  Wide least_ = std::numeric_limits<Wide>::infinity();
  Wide greatest_ = -least_;
  /// Bin n, from 1, starts at `low_ + (n - 1) * width_`. The first and last take all beyond.
  Wide low_ = 0;
  Wide width_ = 1;
  std::vector<u64> bins_;
};

}  // namespace randjit::cli
