#pragma once

#include "randjit/distributions/family.hpp"

// What the families of counts share. Poisson, binomial and hypergeometric laws are all sampled by
// inversion when the mean is small, and otherwise by one rejection method. Reals are f64 and counts
// are i64.

namespace randjit::families {

/// Means below this are inverted.
inline constexpr f64 least_rejection_mean = 10;

/// Poisson rates up to this keep every result within i64.
inline constexpr f64 largest_rate = 9.2e18;
/// Two such counts add up within i64.
inline constexpr f64 most_items = 4.6e18;

/// The least k whose cumulative probability exceeds draw 0. `ratio(k)` is P(k + 1) / P(k). Results
/// below `straight_steps` need no branch: by default 99.6% or more, at a mean below 10.
Value invert_count(const Draws& draws, Value probability_of_zero, FunctionRef<Value(Value)> ratio,
                   int straight_steps = 20);

/// A count that is `at_floor` when the result is the floor of its mean, and that rises or falls by
/// one with the result.
struct Cell {
  Value mean;
  Value at_floor;
  bool rises;
};

/// Samples the law in which k has the probability, up to a factor, that independent Poisson counts
/// with the cells' means all take their values. The first cell is k itself. Uses loop 0.
Value reject_count(const Draws& draws, std::span<const Cell> cells, Value deviation);

/// Whether `margin(f64)` is positive. It is first worked out in f32, where it must be within 2^-11,
/// and almost always that settles it.
Value is_positive(const Draws& draws, FunctionRef<Value(DType)> margin);

/// The top 31 bits of a u32 as a uniform in (0, 1].
Value coin_from(Value word, DType type);

/// A whole f64 within 2^51 of zero as i64. On most CPUs it is far cheaper than a cast.
Value small_integer(Value whole);
/// Likewise for one in [0, 2^63).
Value large_integer(Value whole);

/// A whole number from 0 to `most`.
Param count_param(std::string name, f64 most);

/// For a rate in [0, largest_rate]. Uses draw 0 and loop 0.
Value poisson_count(const Draws& draws, Value rate);
/// For p in [0, 1/2]. Uses draw 0 and loop 0.
Value binomial_count(const Draws& draws, Value n, Value p);
/// The good ones among `count` items that are taken from an urn. Uses draw 0 and loop 0.
Value hypergeometric_count(const Draws& draws, Value good, Value bad, Value count);

/// For a vector's total, which any one component may reach.
Constraint dtype_counts_to(const std::string& total);

}  // namespace randjit::families
