#pragma once

#include "randjit/distributions/fill.hpp"

// Statistics of samples that are never stored. Each has the same bits on every device and for any
// number of threads. These calls wait for the device, and an invalid element fails them.

namespace randjit {

/// The tensors that a fill would make, one for each of the distribution's results.
struct Samples {
  KeySource key;
  Distribution distribution;
  Dims shape;
  /// One for all the results, or one for each. By default each has its own default.
  std::vector<DType> dtypes{};
  FillOptions options{};
  /// If given, it is told of each advance along the axes that are reduced.
  std::function<void(u64)> progress{};
};

/// As in NumPy. `var` divides by the count.
enum class Reduction : u8 { sum, mean, var, min, max, argmin, argmax };

Reduction parse_reduction(std::string_view name);

struct Reduced {
  /// The samples' own for `min` and `max`, i64 for places, i64 or u64 for a sum of integers, and
  /// otherwise f64.
  DType dtype;
  Dims shape;
  /// In row-major order.
  std::vector<Scalar> values;
};

/// One for each result, over one axis or all. A negative axis counts from the last. A sum of
/// integers is exact, and one that needs over 64 bits is rejected.
std::vector<Reduced> reduce(const Client& client, Reduction reduction, const Samples& samples,
                            std::optional<i64> axis = {});

/// For each result, how many samples lie between each two of the rising `edges`. A bin holds its
/// lower edge, and the last holds both.
std::vector<std::vector<u64>> count(const Client& client, const Samples& samples,
                                    std::span<const f64> edges);

struct Estimate {
  f64 mean;
  /// The standard error of `mean`.
  f64 sem;
};

struct EstimateOptions {
  /// Draws invert the coordinates of Sobol points. The positions are shared among `scramblings`,
  /// rounding up, and the error comes from the spread of their means.
  bool quasi = false;
  FillOptions fill{};
  std::function<void(u64)> progress{};

  static constexpr u64 scramblings = 16;
};

struct Estimates {
  /// Parameters that are arrays broadcast against the positions, which are a last axis. This is the
  /// shape of the axes before that.
  Dims shape;
  /// For each result, in row-major order.
  std::vector<std::vector<Estimate>> results;
};

/// The mean of each result over so many positions, drawn in f64.
Estimates estimate(const Client& client, const Key& key, const Distribution& distribution,
                   u64 positions, const EstimateOptions& options = {});

}  // namespace randjit
