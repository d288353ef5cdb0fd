#pragma once

#include <array>
#include <bit>

#include "randjit/core/value.hpp"

// The generators' building blocks, for use in any kernel. `Word` is Value (of type u32) in a
// kernel, and may be u32 on the host.

namespace randjit {

constexpr u32 mul_hi(u32 a, u32 b) { return static_cast<u32>((u64{a} * b) >> 32); }

namespace detail {

template <class Word>
void philox_rounds(std::array<Word, 4>& counter, std::array<Word, 2>& key, int rounds) {
  constexpr u32 multiplier0 = 0xD2511F53;
  constexpr u32 multiplier1 = 0xCD9E8D57;
  for (int round = 0; round < rounds; ++round) {
    const auto [c0, c1, c2, c3] = counter;
    // The key goes into the word that is ready first.
    counter = {mul_hi(c2, multiplier1) ^ (c1 ^ key[0]), c2 * multiplier1,
               mul_hi(c0, multiplier0) ^ (c3 ^ key[1]), c0 * multiplier0};
    key = {key[0] + u32{0x9E3779B9}, key[1] + u32{0xBB67AE85}};
  }
}

/// In a kernel, most rounds go in a loop, which compiles several times faster.
void philox_rounds_in_loop(std::array<Value, 4>& counter, std::array<Value, 2>& key, int rounds);

}  // namespace detail

/// Philox4x32 (Salmon et al., 2011). Ten rounds is the standard; seven is the fewest that pass
/// tests.
template <class Word>
std::array<Word, 4> philox4x32(std::array<Word, 4> counter, std::array<Word, 2> key,
                               int rounds = 10) {
  if constexpr (std::is_same_v<Word, Value>) {
    detail::philox_rounds_in_loop(counter, key, rounds);
  } else {
    detail::philox_rounds(counter, key, rounds);
  }
  return counter;
}

/// Threefry2x32 (Salmon et al., 2011). Twenty rounds is the standard.
template <class Word>
std::array<Word, 2> threefry2x32(std::array<Word, 2> counter, std::array<Word, 2> key,
                                 int rounds = 20) {
  using std::rotl;
  constexpr std::array rotations{13, 15, 26, 6, 17, 29, 16, 24};
  if constexpr (std::is_same_v<Word, Value>) {
    for (Word& word : key) word = word.as(DType::u32);
  }
  const std::array<Word, 3> schedule{key[0], key[1], key[0] ^ key[1] ^ u32{0x1BD11BDA}};
  Word x0 = counter[0] + schedule[0];
  Word x1 = counter[1] + schedule[1];
  for (int round = 0; round < rounds; ++round) {
    x0 = x0 + x1;
    x1 = rotl(x1, rotations[round % 8]) ^ x0;
    if (round % 4 == 3) {
      const u32 injection = (round + 1) / 4;
      x0 = x0 + schedule[injection % 3];
      x1 = x1 + (schedule[(injection + 1) % 3] + injection);
    }
  }
  return {x0, x1};
}

/// ARS4x32 (Salmon et al., 2011): AES rounds whose keys are a Weyl sequence. Seven is the standard.
std::array<Value, 4> ars4x32(std::array<Value, 4> counter, std::array<Value, 4> key,
                             int rounds = 7);

/// One step of component 0, 1 or 2 of L'Ecuyer's taus88. Their states must be at least 2, 8 and 16.
Value taus_step(Value state, int component);

/// One step of x -> 1664525 x + 1013904223.
Value lcg_step(Value state);

/// Steps three Tausworthe states and an LCG's. The hybrid generator's output is their xor.
std::array<Value, 4> taus_lcg_step(const std::array<Value, 4>& state);

/// A uniform in [0, 1): an f32 from the top 24 bits of a u32, or an f64 from the top 53 of a u64.
Value to_unit(Value word);

/// A uniform in (0, 1), symmetric about 1/2: the midpoints of 2^23 (f32) or 2^52 (f64) cells.
Value to_open_unit(Value word);

}  // namespace randjit
