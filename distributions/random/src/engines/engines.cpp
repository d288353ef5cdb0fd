#include "engines.hpp"

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/detail/names_of.hpp"
#include "rows.hpp"

namespace randjit {
namespace detail {
namespace {

template <int rounds>
Line philox(const Quad<Value>& key, const BlockRange& at) {
  return as_line(philox_block(on_lap(key, at.lap), at.low, at.high, rounds));
}

/// Block n is the outputs for counters (n_lo, n_hi) and (n_lo, n_hi + 2^31).
Line threefry(const Quad<Value>& key, const BlockRange& at) {
  Quad<Value> own = child_key(key, Tag::engine, 0);
  own[1] = own[1] ^ at.lap;
  const auto first = threefry2x32<Value>({at.low, at.high}, {own[0], own[1]});
  const auto second = threefry2x32<Value>({at.low, at.high | (u32{1} << 31)}, {own[0], own[1]});
  return {first[0], first[1], second[0], second[1]};
}

Line ars(const Quad<Value>& key, const BlockRange& at) {
  return as_line(ars4x32({at.low, at.high, key[2], key[3] ^ at.lap}, {key[0], key[1], 0, 0}));
}

/// In the order of `Engine`.
std::span<const EngineRow> rows() {
  static const auto table = std::to_array<EngineRow>({
      {"philox4x32_10", philox<10>},
      {"philox4x32_7", philox<7>},
      {"threefry2x32_20", threefry},
      taus_lcg_row(),
      {"ars4x32_7", ars},
      philox_sfc32_row(),
  });
  return table;
}

const EngineRow& engine_row(Engine engine) {
  const auto number = static_cast<std::size_t>(engine);
  if (number >= rows().size())
    reject("engine is number {}; it must be below {}", number, rows().size());
  return rows()[number];
}

}  // namespace

Grouping grouping_for(Engine engine, int size) {
  const EngineRow& row = engine_row(engine);
  if (row.tile_steps == 1) return {.size = size, .least_size = 2};
  return {size, row.tile_units, row.tile_steps, 0, row.spaced};
}

u32 spacing_of(Engine engine) { return grouping_for(engine, 1).spacing(); }

Engine for_whole_draws(Engine engine) {
  return engine_row(engine).for_whole_draws.value_or(engine);
}

Line engine_words(Engine engine, const Quad<Value>& key, const BlockRange& range) {
  return engine_row(engine).words(key, range);
}

}  // namespace detail

std::span<const Engine> all_engines() {
  static const std::vector<Engine> engines = [] {
    std::vector<Engine> all;
    while (all.size() < detail::rows().size()) all.push_back(static_cast<Engine>(all.size()));
    return all;
  }();
  return engines;
}

std::string_view name_of(Engine engine) { return detail::engine_row(engine).name; }

Engine parse_engine(std::string_view name) {
  static const auto names = detail::names_of(detail::rows(), &detail::EngineRow::name);
  return all_engines()[detail::find_name("engine", name, names)];
}

}  // namespace randjit
