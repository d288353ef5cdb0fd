#pragma once

#include <array>

#include "randjit/core/control.hpp"

namespace randjit {

/// FlashAttention's generator, for use in a kernel or on the host: Philox4x32 with seven rounds
/// and a 128-bit counter. It may be called inside loops and branches.
class FlashPhilox {
 public:
  using Words = std::array<Value, 4>;

  /// All are u64. The counter starts at `offset / 4 + 2^64 subsequence`.
  FlashPhilox(Value seed, Value subsequence, Value offset);

  /// The counter's four u32 words. The counter then grows by one.
  Words operator()();
  /// The words for the counter with `subsequence` as its upper half. Nothing advances.
  Words operator()(Value subsequence) const;

 private:
  Value seed_;
  Var low_;
  Var high_;
};

/// Each u32 word times 2^-32, as an f32. Words from 2^32 - 128 on round to 1.
FlashPhilox::Words uniform4(const FlashPhilox::Words& words);

}  // namespace randjit
