#pragma once

#include "layouts.hpp"

// Philox4x32 with a 64-bit seed and a 128-bit counter, which most of the streams are built on.

namespace randjit::detail {

using u128 = __uint128_t;
using i128 = __int128_t;

constexpr u128 join_halves(u64 low, u64 high) { return (u128{high} << 64) | low; }

/// The four 32-bit words of a counter, least significant first.
std::vector<u64> words_of(u128 counter);
/// The inverse of `words_of`.
u128 counter_from(std::span<const u64> words);

/// The four u32 words of the block at counter (low, high). All three are u64.
Line seeded_philox(Value seed, Value low, Value high, int rounds = 10);

/// The u64 values of neighbouring u32 words, low half first.
Line joined_pairs(const Line& words);

/// The blocks from a counter on.
class PhiloxSequence {
 public:
  /// Unless it `carries`, the counter's lower half wraps and leaves the upper half alone.
  PhiloxSequence(Recipe& recipe, u64 seed, u128 counter, int rounds = 10, bool carries = true);

  Line operator()(const Site& at, const Index& block) const;
  /// The same, if the counter's lowest word does not wrap on the way to `block`. The others are
  /// then the same for all units, which saves two of the twenty multiplications.
  Line before_wrapping(const Site& at, const Index& block) const;

 private:
  Slot seed_;
  Slot low_;
  Slot high_;
  int rounds_;
  bool carries_;
};

}  // namespace randjit::detail
