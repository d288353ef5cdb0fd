#pragma once

#include <functional>

#include "randjit/distributions/detail/job.hpp"
#include "randjit/distributions/family.hpp"

// The ways in which other libraries lay their words out over a tensor, as parts of a recipe.

namespace randjit::detail {

/// A layout in which each block gives the values of neighbouring elements.
struct BlockLayout {
  /// A power of two.
  int per_block;
  std::function<Line(const Site&, const Index& block)> block;
  /// A u32 below `per_block`: how many values of block 0 lie before the tensor.
  std::optional<Slot> skip{};
  /// Applies an element's own parameters to its value.
  std::function<Value(const Site&, Value)> finish{};
};

/// Each element is made alone. A stepped generator gives `pitch` and `steps`.
void define(Recipe& recipe, ElementFunction element, u32 pitch = 1, u32 steps = 1);
/// `group` makes `size` elements at once, given the site of each.
void define(Recipe& recipe, ElementFunction element, int size,
            std::function<Line(std::span<const Site>)> group);
void define(Recipe& recipe, const BlockLayout& layout);

/// The block that starts `skip` entries into block `index` and runs on into the next.
Line straddle(FunctionRef<Line(const Index&)> block, const Index& index, Value skip);

/// `choose`, for `count` u32 words.
Line choose_words(int count, Value condition, FunctionRef<Line()> then,
                  FunctionRef<Line()> otherwise);

/// Divides by a number that is known at launch, with a multiplication: no CPU has a vector
/// division of integers. Dividends are u32 or u64, with the top bit clear.
class Divisor {
 public:
  Divisor(Recipe& recipe, DType type, u64 divisor);

  struct Result {
    Value quotient;
    Value remainder;
  };
  Result divide(const Site& at, Value dividend) const;

 private:
  Slot divisor_;
  Slot reciprocal_;
};

}  // namespace randjit::detail
