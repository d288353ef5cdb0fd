#pragma once

#include "randjit/distributions/detail/draw_source.hpp"

// How the words of a block are cut into fields of one width.

namespace randjit::detail {

inline int fields_per_block(DType type) { return 128 / bits_of(type); }

inline Line fields_of(const Line& words, DType type) {
  Line fields;
  for (std::size_t n = 0; n < words.size(); ++n) {
    if (type == DType::u64) {
      if (n % 2 == 1) fields.push_back(join(words[n - 1], words[n]));
      continue;
    }
    for (int shift = 0; shift < 32; shift += bits_of(type))
      fields.push_back(cast(type, words[n] >> shift));
  }
  return fields;
}

/// The radius and angle of the pair that holds field `index`.
inline DrawSource::NormalWords pair_at(const Line& fields, Value index) {
  std::array<Line, 2> halves;
  for (std::size_t n = 0; n < fields.size(); ++n) halves[n % 2].push_back(fields[n]);
  return {pick(halves[0], index >> 1), pick(halves[1], index >> 1), (index & 1) != 0};
}

}  // namespace randjit::detail
