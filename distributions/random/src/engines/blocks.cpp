#include "randjit/distributions/blocks.hpp"

#include <algorithm>

#include "randjit/core/aes.hpp"
#include "randjit/core/control.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit {
namespace {

bool is_wide(const Value& word) {
  if (word.type() != DType::u32 && word.type() != DType::u64) {
    detail::reject("a unit conversion got a word of type {}; it takes u32 or u64",
                   name_of(word.type()));
  }
  return word.type() == DType::u64;
}

/// 2^exponent plus `word` units of its last place. AVX2 has no conversion from unsigned integers.
Value in_last_places(int exponent, Value word) {
  return assume_number(bitcast<f64>(join(word, (1023 + exponent) << 20)));
}

}  // namespace

void detail::philox_rounds_in_loop(std::array<Value, 4>& counter, std::array<Value, 2>& key,
                                   int rounds) {
  for (Value& word : counter) word = word.as(DType::u32);
  for (Value& word : key) word = word.as(DType::u32);
  // Straight code can be lifted out of a kernel's loops, and so can half of the first two rounds.
  const int peeled = 2 + (rounds % 2);
  const bool invariant =
      std::ranges::all_of(counter, is_invariant) && std::ranges::all_of(key, is_invariant);
  if (invariant || !Builder::current().rolls_loops || rounds <= peeled + 2) {
    philox_rounds(counter, key, rounds);
    return;
  }
  philox_rounds(counter, key, peeled);
  std::array state{Var(counter[0]), Var(counter[1]), Var(counter[2]),
                   Var(counter[3]), Var(key[0]),     Var(key[1])};
  repeat(constant(DType::u32, (rounds - peeled) / 2), [&](Value /*pair*/) {
    counter = {state[0], state[1], state[2], state[3]};
    key = {state[4], state[5]};
    philox_rounds(counter, key, 2);
    for (std::size_t n = 0; n < state.size(); ++n) state[n] = n < 4 ? counter[n] : key[n - 4];
  });
  counter = {state[0], state[1], state[2], state[3]};
}

std::array<Value, 4> ars4x32(std::array<Value, 4> counter, std::array<Value, 4> key, int rounds) {
  if (rounds < 1 || rounds > 10) detail::reject("rounds is {}; it must be from 1 to 10", rounds);
  for (std::size_t n = 0; n < 4; ++n) counter[n] = counter[n].as(DType::u32) ^ key[n];
  Value low = join(key[0], key[1]);
  Value high = join(key[2], key[3]);
  for (int round = 1; round <= rounds; ++round) {
    low = low + u64{0x9E3779B97F4A7C15};
    high = high + u64{0xBB67AE8584CAA73B};
    counter = aes_round(counter, {low_half(low), high_half(low), low_half(high), high_half(high)},
                        round == rounds);
  }
  return counter;
}

Value taus_step(Value state, int component) {
  struct Shifts {
    int feedback_left;
    int feedback_right;
    int left;
    u32 mask;
  };
  constexpr std::array<Shifts, 3> components{
      {{13, 19, 12, 0xFFFFFFFE}, {2, 25, 4, 0xFFFFFFF8}, {3, 11, 17, 0xFFFFFFF0}}};
  if (component < 0 || component > 2) {
    detail::reject("component is {}; it must be 0, 1 or 2", component);
  }
  const Shifts& shifts = components[component];
  state = state.as(DType::u32);
  const Value feedback = ((state << shifts.feedback_left) ^ state) >> shifts.feedback_right;
  return ((state & shifts.mask) << shifts.left) ^ feedback;
}

Value lcg_step(Value state) { return (state.as(DType::u32) * 1664525) + 1013904223; }

std::array<Value, 4> taus_lcg_step(const std::array<Value, 4>& state) {
  return {taus_step(state[0], 0), taus_step(state[1], 1), taus_step(state[2], 2),
          lcg_step(state[3])};
}

Value to_unit(Value word) {
  if (!is_wide(word)) return assume_number(cast<f32>(cast<i32>(word >> 8)) * 0x1p-24);
  // Both steps are exact: the top 32 bits less the offsets, plus the next 21.
  const Value high = in_last_places(20, high_half(word)) - (0x1p20 + 0x1p-1);
  return assume_number(high + in_last_places(-1, low_half(word) >> 11));
}

Value to_open_unit(Value word) {
  if (is_wide(word))
    return assume_number(bitcast<f64>((word >> 12) | (u64{1023} << 52)) - (1 - 0x1p-53));
  return assume_number(bitcast<f32>((word >> 9) | 0x3F800000) - (1 - 0x1p-24));
}

}  // namespace randjit
