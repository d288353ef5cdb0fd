#pragma once

#include "engines.hpp"

// The table of engines. One with more than a few lines of its own has a file, declared here.

namespace randjit::detail {

struct EngineRow {
  std::string_view name;
  Line (*words)(const Quad<Value>& key, const BlockRange& range);
  /// A stepped engine is made in tiles of so many virtual units, each of which steps through so
  /// many blocks. Block n of a tile is step n / units of unit n % units. Both are part of the
  /// stream.
  u32 tile_units = 1;
  u32 tile_steps = 1;
  /// Neighbouring elements read neighbouring virtual units, and not neighbouring fields of a block.
  bool spaced = false;
  /// What stands in for it where each unit would have to replay a run for a few words.
  std::optional<Engine> for_whole_draws{};
};

inline Line as_line(const Quad<Value>& block) { return {block.begin(), block.end()}; }

inline Quad<Value> on_lap(const Quad<Value>& key, Value lap) {
  return {key[0], key[1], key[2], key[3] ^ lap};
}

EngineRow taus_lcg_row();
EngineRow philox_sfc32_row();

}  // namespace randjit::detail
