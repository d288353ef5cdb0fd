#include "engines.hpp"

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/detail/names_of.hpp"
#include "rows.hpp"

namespace randjit {
namespace detail {
namespace {

template <int rounds>
Quad<Value> philox(const BlockAt& at) {
  return philox_block(on_lap(at.key, at.lap), at.low, at.high, rounds);
}

/// Block n is the outputs for counters (n_lo, n_hi) and (n_lo, n_hi + 2^31).
Quad<Value> threefry(const BlockAt& at) {
  Quad<Value> own = child_key(at.key, Tag::engine, 0);
  own[1] = own[1] ^ at.lap;
  const auto first = threefry2x32<Value>({at.low, at.high}, {own[0], own[1]});
  const auto second = threefry2x32<Value>({at.low, at.high | (u32{1} << 31)}, {own[0], own[1]});
  return {first[0], first[1], second[0], second[1]};
}

Quad<Value> ars(const BlockAt& at) {
  return ars4x32({at.low, at.high, at.key[2], at.key[3] ^ at.lap}, {at.key[0], at.key[1], 0, 0});
}

/// In the order of `Engine`.
std::span<const EngineRow> rows() {
  static const auto table = std::to_array<EngineRow>({
      {"philox4x32_10", philox<10>},
      {"philox4x32_7", philox<7>},
      {"threefry2x32_20", threefry},
      taus_lcg_row(),
      {"ars4x32_7", ars},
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
  return {size, row.tile_units, row.tile_steps};
}

Quad<Value> engine_block(Engine engine, const Quad<Value>& key, Value low, Value high, bool resume,
                         Value lap) {
  return engine_row(engine).block({key, low, high, resume, lap});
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
