#include "counter.hpp"

#include "randjit/distributions/blocks.hpp"

namespace randjit::detail {
namespace {

Line philox_words(const std::array<Value, 4>& counter, Value seed, int rounds) {
  const auto words = philox4x32<Value>(counter, {low_half(seed), high_half(seed)}, rounds);
  return {words.begin(), words.end()};
}

}  // namespace

std::vector<u64> words_of(u128 counter) {
  std::vector<u64> words(4);
  for (std::size_t n = 0; n < words.size(); ++n) words[n] = static_cast<u32>(counter >> (32 * n));
  return words;
}

u128 counter_from(std::span<const u64> words) {
  return join_halves(words[0] | (words[1] << 32), words[2] | (words[3] << 32));
}

Line seeded_philox(Value seed, Value low, Value high, int rounds) {
  return philox_words({low_half(low), high_half(low), low_half(high), high_half(high)}, seed,
                      rounds);
}

Line joined_pairs(const Line& words) {
  Line joined;
  for (std::size_t n = 0; n < words.size(); n += 2) joined.push_back(join(words[n], words[n + 1]));
  return joined;
}

PhiloxSequence::PhiloxSequence(Recipe& recipe, u64 seed, u128 counter, int rounds, bool carries)
    : seed_(recipe.inputs.number(DType::u64, seed)),
      low_(recipe.inputs.number(DType::u64, static_cast<u64>(counter))),
      high_(recipe.inputs.number(DType::u64, static_cast<u64>(counter >> 64))),
      rounds_(recipe.inputs.bake("rounds", rounds)),
      carries_(recipe.inputs.bake("carries", carries)) {}

Line PhiloxSequence::operator()(const Site& at, const Index& block) const {
  const auto carry = [&](Value condition) { return cast<u64>(condition && carries_); };
  const Value low = at[low_] + block.base;
  const Value high = at[high_] + carry(low < block.base);
  if (block.offset.same_as(constant(DType::u32, 0))) {
    return seeded_philox(at[seed_], low, high, rounds_);
  }
  // The upper three words take one of two values, and both are the same for all units.
  const Value first = low_half(low) + block.offset;
  const Value wrapped = first < low_half(low);
  const Value later_high = high + carry(high_half(low) == max_bits(DType::u32));
  return philox_words({first, select(wrapped, high_half(low) + 1, high_half(low)),
                       select(wrapped, low_half(later_high), low_half(high)),
                       select(wrapped, high_half(later_high), high_half(high))},
                      at[seed_], rounds_);
}

Line PhiloxSequence::before_wrapping(const Site& at, const Index& block) const {
  const Value first = low_half(at[low_] + block.base) + block.offset;
  return philox_words({first, high_half(at[low_]), low_half(at[high_]), high_half(at[high_])},
                      at[seed_], rounds_);
}

}  // namespace randjit::detail
