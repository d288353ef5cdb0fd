#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

#include "randjit/distributions/reduce.hpp"

namespace randjit::cli {

/// Statistics and a histogram of values that arrive in chunks, gathered by the library's
/// reductions.
class Summary {
 public:
  Summary(Client client, DType dtype) : client_(std::move(client)), dtype_(dtype) {}

  /// `bytes` are the same values, on the host.
  void add(const TensorRef& chunk, std::span<const std::byte> bytes);
  std::string to_string() const;

 private:
  /// Holds every 64-bit integer, and the square of every double.
  using Wide = long double;

  void choose_bins(std::span<const std::byte> bytes);
  /// The samples of an expression in `x`, which is the chunk.
  static Samples of(std::string_view text, const TensorRef& chunk, DType dtype,
                    std::vector<NamedParam> params = {});
  Scalar as_scalar(Wide value) const;
  /// Returns how many values are finite.
  u64 add_to_bins(const TensorRef& chunk);
  void add_finite(const TensorRef& chunk, u64 count, Wide one_of_them);
  std::string exact(Wide value) const;
  std::string label(std::size_t bin) const;
  std::string histogram() const;

  Client client_;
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
