#pragma once

#include "engines.hpp"

// The table of engines. One with more than a few lines of its own has a file, declared here.

namespace randjit::detail {

/// The arguments of `engine_block`.
struct BlockAt {
  const Quad<Value>& key;
  Value low;
  Value high;
  bool resume;
  Value lap;
};

struct EngineRow {
  std::string_view name;
  Quad<Value> (*block)(const BlockAt&);
  /// A stepped engine is made in tiles of so many virtual units, each of which steps through so
  /// many blocks. Block n of a tile is step n / units of unit n % units. Both are part of the
  /// stream.
  u32 tile_units = 1;
  u32 tile_steps = 1;
};

inline Quad<Value> on_lap(const Quad<Value>& key, Value lap) {
  return {key[0], key[1], key[2], key[3] ^ lap};
}

EngineRow taus_lcg_row();

}  // namespace randjit::detail
