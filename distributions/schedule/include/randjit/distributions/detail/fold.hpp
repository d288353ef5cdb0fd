#pragma once

#include "randjit/distributions/detail/job.hpp"
#include "randjit/distributions/detail/kept_table.hpp"

// Sums and extremes of a job's elements, with nothing stored. One unit folds a leaf of 64 elements
// in order, and leaves are joined in pairs, those pairs in pairs, and so on. The tree depends on
// the shape alone, so every device and every split of the work gives the same bits.

namespace randjit::detail {

inline constexpr u64 leaf_size = 64;

enum class Statistic : u8 { sum, moments, min, max, argmin, argmax };

/// What is folded. A subtree's state is some u64 words, its fields, for each result in turn:
///
///     sum of floats     the f64 sum
///     sum of integers   the low and the high half of 128 bits
///     moments           as f64: the count, the sum, and the sum of squares about the mean
///     min, max          the value, as `widened` has it
///     argmin, argmax    that, and its place
struct Folding {
  Statistic statistic;
  std::vector<DType> dtypes;

  std::size_t fields_of(DType dtype) const;
  std::size_t fields() const;
};

/// f64, i64 or u64.
DType widened(DType dtype);

/// The state of up to 2^level leaves from `first` on, for each place on the axes that are kept.
struct Subtree {
  u64 first;
  int level;
  /// Field by field.
  std::vector<u64> words;
};

/// Subtrees that follow each other, joined as far as they can be.
class Forest {
 public:
  explicit Forest(Folding folding) : folding_(std::move(folding)) {}

  const Folding& folding() const { return folding_; }
  const std::vector<Subtree>& subtrees() const { return subtrees_; }

  void add(const Client& client, Subtree next);
  /// The state of all, which must start at leaf 0.
  std::vector<u64> root(const Client& client) const;

 private:
  Folding folding_;
  std::vector<Subtree> subtrees_;
};

/// The elements of a job that are folded, each place on the other axes by itself.
struct Stretch {
  /// Without one, all the elements in row-major order.
  std::optional<std::size_t> axis;
  /// `begin` is a multiple of `leaf_size`, and so is `end` unless it is the last.
  u64 begin;
  u64 end;
  /// Where the job's first element lies among those that are folded, if it is only a part of them.
  u64 offset = 0;
};

/// Calls `visit(first leaf, level)` for the largest subtrees, up to `most_leaves`, that cover the
/// elements from `begin` up to `end`. `end` is the last if it is `extent`.
void for_each_subtree(u64 begin, u64 end, u64 extent, u64 most_leaves,
                      FunctionRef<void(u64, int)> visit);

/// How many leaves one launch should take, over all the places that are kept.
u64 leaves_in_launch(const DeviceProperties& device);

/// The state of a stretch that is one subtree. `job.out` gives only the shape.
std::vector<u64> fold(const Client& client, const Job& job, const Folding& folding,
                      const Stretch& stretch, KeptTable& tables);

/// Adds to `counts`, for each of the job's results in turn, how many lie between each two `edges`.
/// The last bin includes its end.
void tally(const Client& client, const Job& job, const Stretch& stretch, std::span<const f64> edges,
           std::span<u64> counts, KeptTable& tables);

}  // namespace randjit::detail
