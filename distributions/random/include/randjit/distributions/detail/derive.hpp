#pragma once

#include "randjit/distributions/blocks.hpp"

namespace randjit::detail {

/// Keeps the uses of derived keys apart. The numbers are part of the stream.
enum class Tag : u32 {
  split = 0,
  fold = 1,
  site = 2,
  extra = 3,
  epilogue = 4,
  operand = 5,
  text = 6,
  engine = 7,
  shelves = 8,
  spawn = 9,
  turn = 10,
  attempt = 11,
  scramble = 12,
};

/// Four words: a key, or a block of a stream.
template <class Word>
using Quad = std::array<Word, 4>;

/// Blocks of a stream, from the one whose number has these u32 halves on.
struct BlockRange {
  Value low;
  Value high;
  /// Lets a stepped engine go on from where this place in the code left off the last time that the
  /// unit ran it, which requires that the key and `high` are the same each time.
  bool resume;
  /// A u32 that is zero but for positions from 2^60 on, and gives them streams of their own.
  Value lap;
  /// More than one are the next of a spaced engine's virtual unit, within one run.
  int count = 1;
};

template <class Word>
Quad<Word> philox_block(const Quad<Word>& key, Word number_low, Word number_high, int rounds = 10) {
  return philox4x32<Word>({number_low, number_high, key[2], key[3]}, {key[0], key[1]}, rounds);
}

/// The parent of all of a key's children under `tag`: block 2^63 + tag, which no stream reaches.
template <class Word>
Quad<Word> tag_key(const Quad<Word>& key, Tag tag) {
  return philox_block<Word>(key, static_cast<u32>(tag), u32{1} << 31);
}

template <class Word>
Quad<Word> child_key(const Quad<Word>& key, Tag tag, u64 number) {
  return philox_block<Word>(tag_key(key, tag), static_cast<u32>(number),
                            static_cast<u32>(number >> 32));
}

/// Likewise for a number that only the kernel knows.
inline Quad<Value> child_key(const Quad<Value>& key, Tag tag, const Value& number) {
  return philox_block<Value>(tag_key(key, tag), low_half(cast<u64>(number)),
                             high_half(cast<u64>(number)));
}

}  // namespace randjit::detail
