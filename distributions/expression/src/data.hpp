#pragma once

#include "randjit/distributions/family.hpp"

// Distributions given as data: uniform within a bin, which a 64-bit word selects.

namespace randjit::expression {

struct Pieces {
  std::string name;
  std::vector<f64> points;
  /// The mass below each point, which rises from 0 to 1. Empty if it does so evenly.
  std::vector<f64> shares;
  bool includes_end;

  f64 share(std::size_t point) const {
    return shares.empty() ? static_cast<f64>(point) / static_cast<f64>(points.size() - 1)
                          : shares[point];
  }
};

/// Each bin is chosen by its weight.
Pieces histogram(std::vector<f64> edges, std::span<const f64> weights);
/// Linear between the points of an inverse CDF. No shares means evenly spaced ones.
Pieces quantiles(std::vector<f64> values, std::vector<f64> shares);

struct Bin {
  /// The first word that selects this bin.
  u64 start;
  f64 low;
  f64 high;
};

/// Visits those that have any mass.
void for_each_bin(const Pieces& pieces, FunctionRef<void(const Bin&)> visit);

/// The value within a bin, of data that runs from `first` to `last`.
Value within_bin(const Draws& draws, Value low, Value high, Value first, Value last,
                 bool includes_end);

/// Rejects a dtype that cannot hold the ends or their distance.
void require_ends_fit(f64 first, f64 last, DType dtype);

/// A family whose kernel holds the data.
Family compiled_in(const Pieces& pieces);

/// The list that a parameter holds.
const TensorRef& require_list(const NamedParam& param, std::size_t most);
/// Its elements.
std::vector<f64> read_list(const NamedParam& param, std::size_t most);

}  // namespace randjit::expression
