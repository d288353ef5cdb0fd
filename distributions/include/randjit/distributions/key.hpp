#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "randjit/core/dtype.hpp"

namespace randjit {

/// Names one stream of random values. The same key always gives the same values.
struct Key {
  u64 k = 0;
  u64 s = 0;

  static constexpr Key from_seed(u64 seed) { return {seed, 0}; }
  static constexpr Key from_words(const std::array<u32, 4>& words) {
    return {words[0] | (u64{words[1]} << 32), words[2] | (u64{words[3]} << 32)};
  }
  /// k_lo, k_hi, s_lo, s_hi.
  constexpr std::array<u32, 4> words() const {
    return {static_cast<u32>(k), static_cast<u32>(k >> 32), static_cast<u32>(s),
            static_cast<u32>(s >> 32)};
  }

  /// Independent keys. Each depends on its place in the list alone, not on `count`.
  std::vector<Key> split(std::size_t count) const;
  /// An independent key for each number.
  Key fold_in(u64 number) const;
  /// An independent key for each string of bytes.
  Key fold_in(std::string_view name) const;

  bool operator==(const Key&) const = default;
};

/// Hands out a fresh key for each call. Not safe across threads: give each its own.
class Generator {
 public:
  explicit Generator(Key key, u64 calls = 0) : key_(key), calls_(calls) {}

  /// The key of the next call, which this advances past.
  Key next_key() { return {key_.k, key_.s + calls_++}; }

  Key key() const { return key_; }
  u64 calls() const { return calls_; }

  /// The state as one line of JSON. Every later release restores it.
  std::string save() const;
  static Generator restore(std::string_view saved);

  bool operator==(const Generator&) const = default;

 private:
  Key key_;
  u64 calls_;
};

}  // namespace randjit
