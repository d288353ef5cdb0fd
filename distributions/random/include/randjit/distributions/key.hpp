#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "randjit/core/dtype.hpp"
#include "randjit/core/function_ref.hpp"
#include "randjit/core/key_words.hpp"

namespace randjit {

/// Names one stream of random values. The same key always gives the same values.
struct Key {
  u64 k = 0;
  u64 s = 0;

  static constexpr Key from_seed(u64 seed) { return {seed, 0}; }
  /// A new one each time, from the system.
  static Key from_entropy();
  static constexpr Key from_words(const std::array<u32, 4>& words) {
    return {words[0] | (u64{words[1]} << 32), words[2] | (u64{words[3]} << 32)};
  }
  /// k_lo, k_hi, s_lo, s_hi.
  constexpr std::array<u32, 4> words() const {
    return {static_cast<u32>(k), static_cast<u32>(k >> 32), static_cast<u32>(s),
            static_cast<u32>(s >> 32)};
  }

  /// For a kernel's `KeyArg`.
  constexpr operator KeyWords() const { return {words()}; }

  /// Independent keys. Each depends on its place in the list alone, not on `count`.
  std::vector<Key> split(std::size_t count) const;
  /// An independent key for each number.
  Key fold_in(u64 number) const;
  /// An independent key for each string of bytes.
  Key fold_in(std::string_view name) const;

  bool operator==(const Key&) const = default;
};

/// A key that a Generator handed out. Its neighbours belong to that generator's other calls, so a
/// Generator that is made from it derives a key of its own.
class CallKey : public Key {
  friend class Generator;
  explicit CallKey(const Key& key) : Key(key) {}
};

/// Hands out a fresh key for each call. Not safe across threads: give each its own.
///
/// A fork does not copy it. One process goes on with it, and any other that then draws from it
/// while that one lives gets an error.
class Generator {
 public:
  explicit Generator(Key key, u64 calls = 0);
  /// The first of those that `spawn` would have made in that call.
  explicit Generator(CallKey key) : Generator(spawned_key(key, 0)) {}
  /// A copy repeats the original's keys.
  Generator(const Generator& other) : Generator(other.key_, other.calls()) {}
  Generator& operator=(const Generator& other);
  /// The source stays usable, and shares the count.
  Generator(Generator&& other) noexcept
      : key_(other.key_), own_calls_(other.own_calls_), progress_(other.progress_) {}
  Generator& operator=(Generator&& other) noexcept;

  /// The key of the next call, which this advances past.
  CallKey next_key();
  /// Runs `call` with the next key, and does not advance if it throws.
  void with_next_key(FunctionRef<void(const Key&)> call);
  /// Steps back, if `key` is the last that was handed out.
  void give_back(const Key& key);

  /// Generators that are independent of each other and of this one. It counts as one call.
  std::vector<Generator> spawn(std::size_t count);
  /// The key of child `number`, when `spawn` is the call that gets `call`.
  static Key spawned_key(const Key& call, u64 number);

  Key key() const { return key_; }
  u64 calls() const;

  /// The state as one line of JSON. Every later release restores it.
  std::string save() const;
  static Generator restore(std::string_view saved);

  bool operator==(const Generator& other) const {
    return key_ == other.key_ && calls() == other.calls();
  }

 private:
  struct Progress;

  Key key_;
  /// The count as this process left it.
  u64 own_calls_;
  /// In memory that forked processes share.
  std::shared_ptr<Progress> progress_;
};

}  // namespace randjit
