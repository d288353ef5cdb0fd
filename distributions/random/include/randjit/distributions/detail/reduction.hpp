#pragma once

#include "randjit/distributions/detail/fold.hpp"
#include "randjit/distributions/reduce.hpp"

// The steps of a reduction, for callers that spread them over processes.

namespace randjit::detail {

/// A reduction of some samples, once its arguments are checked.
struct Outline {
  Outline(Reduction reduction, const Samples& samples, std::optional<i64> axis);
  Outline(Statistic statistic, const Samples& samples, std::optional<i64> axis);

  Folding folding;
  std::optional<std::size_t> axis;
  /// The axes that are left, and the number of samples that each of their places has.
  Dims kept;
  u64 extent = 0;
};

/// `given` as one dtype for each result.
std::vector<DType> dtypes_for(const Distribution& distribution, std::vector<DType> given);

/// Folds the samples from `begin` up to `end`, as `Stretch` has them.
Forest fold_samples(const Client& client, const Samples& samples, const Outline& outline, u64 begin,
                    u64 end, bool is_quasi = false);

/// Like `count`, for the samples from `begin` up to `end`. The results' counts follow each other.
std::vector<u64> count_samples(const Client& client, const Samples& samples,
                               std::span<const f64> edges, u64 begin, u64 end);

struct Finished {
  Reduced reduced;
  /// For a sum of integers that needs over 64 bits, the upper halves of 128.
  std::vector<i64> upper{};
};

/// `root` holds the fields of the whole, for each place of `kept`. It is empty if `extent` is 0.
std::vector<Finished> finish(Reduction reduction, const Folding& folding, const Dims& kept,
                             u64 extent, std::span<const u64> root);

/// The samples whose moments an estimate needs: one lot, or one for each scrambling.
std::vector<Samples> samples_to_estimate(const Key& key, const Distribution& distribution,
                                         u64 positions, const EstimateOptions& options);

/// From the root of each lot's moments.
Estimates estimates_from(const Dims& kept, std::size_t results,
                         std::span<const std::vector<u64>> roots);

}  // namespace randjit::detail
