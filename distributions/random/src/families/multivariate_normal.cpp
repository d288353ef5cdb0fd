#include <cmath>

#include "cholesky.hpp"
#include "families.hpp"
#include "randjit/core/cooperate.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/word_math.hpp"
#include "randjit/distributions/event.hpp"

// The mean plus a factor of the covariance times standard normals. The normals that a unit has no
// room to keep are made again for each band of rows, a tile's width at a time. A band's entries are
// the number of its tiles that are not all zero, and then its tiles.

namespace randjit::families {
namespace {

constexpr u64 band_rows = 8;
constexpr u64 tile_columns = 4;
constexpr u64 tile_size = band_rows * tile_columns;

template <class Number>
Number band_size(Number length) {
  return 1 + (((length + (tile_columns - 1)) / tile_columns) * tile_size);
}

std::size_t table_size(std::size_t length) {
  return ceil_div(length, band_rows) * band_size(length);
}

void fill_table(const TableSource& source, std::span<u64> table) {
  const std::size_t length = source.length;
  const bool coarse = is_float(source.given) && source.given != DType::f64;
  const auto factor = cholesky_factor(source.numbers, length, coarse ? 0x1p-23 : 0x1p-52);
  for (std::size_t row = 0; row < length; ++row) {
    const std::span band = table.subspan((row / band_rows) * band_size(length));
    for (std::size_t column = 0; column < length; ++column) {
      const f64 entry = factor[(row * length) + column];
      if (entry == 0) continue;
      if (source.stored == DType::f32 && !std::isfinite(static_cast<f32>(entry))) {
        detail::reject("has deviations of {} or more; they must fit f32, or the dtype be f64",
                       std::abs(entry));
      }
      const u64 tiles = (column / tile_columns) + 1;
      band[0] = std::max(band[0], std::bit_cast<u64>(static_cast<f64>(tiles)));
      band[1 + (column * band_rows) + (row % band_rows)] = std::bit_cast<u64>(entry);
    }
  }
}

/// Both results of each Box-Muller pair.
Line tile_normals(const Draws& draws) {
  Line normals;
  for (u32 pair = 0; pair < tile_columns / 2; ++pair) {
    const bool wide = draws.real() == DType::f64;
    const Value word = draws.bits(wide ? 2 * pair : pair, DType::u64);
    const auto both = wide ? box_muller(word, draws.bits((2 * pair) + 1, DType::u64))
                           : box_muller(low_half(word), high_half(word));
    normals.insert(normals.end(), both.begin(), both.end());
  }
  return normals;
}

/// The u32 number of tiles whose normals are noted.
Value noted_tiles(const Event& event) {
  const Value all = cast<u32>((event.length() + (tile_columns - 1)) / tile_columns);
  return event.room_for_notes() == 0 ? constant(DType::u32, 0)
                                     : min(all, event.room_for_notes() / tile_columns);
}

/// Calls `use(tile, normals)` for the u32 tiles from `first` up to `end`.
using MakeNormals = FunctionRef<void(Value, Value, FunctionRef<void(Value, const Line&)>)>;

void sample_band(const Draws& draws, Event& event, Value band, MakeNormals make_normals) {
  const Value start = band * band_size(event.length());
  const Value tiles = cast<u32>(cast<i32>(event.table(start)));
  std::vector<Var> sums;
  while (sums.size() < band_rows) sums.emplace_back(draws.real(), 0);
  const auto add_tile = [&](Value tile, FunctionRef<Value(u32)> normal_at, u64 first_row,
                            u64 end_row) {
    const Value first = start + 1 + (cast<u64>(tile) * tile_size);
    for (u32 column = 0; column < tile_columns; ++column) {
      const Value normal = normal_at(column);
      for (u64 row = first_row; row < end_row; ++row) {
        sums[row] = fma(event.table(first + ((column * band_rows) + row)), normal, sums[row]);
      }
    }
  };
  Value noted = noted_tiles(event);
  if (event.room_for_notes() != 0) {
    noted = min(noted, tiles);
    // Half of the sums at a time stay in registers.
    for (u64 row = 0; row < band_rows; row += band_rows / 2) {
      repeat(noted, [&](Value tile) {
        const auto normal_at = [&](u32 n) {
          return event.noted((cast<u64>(tile) * tile_columns) + n);
        };
        add_tile(tile, normal_at, row, row + (band_rows / 2));
      });
    }
  }
  make_normals(noted, tiles, [&](Value tile, const Line& normals) {
    const auto normal_at = [&](u32 n) { return normals[n]; };
    add_tile(tile, normal_at, 0, band_rows / 2);
    when((band * band_rows) + (band_rows / 2) < event.end(),
         [&] { add_tile(tile, normal_at, band_rows / 2, band_rows); });
  });
  for (u64 row = 0; row < band_rows; row += band_rows / 2) {
    const Value first = (band * band_rows) + row;
    when(first < event.end(), [&] {
      Line half;
      for (u64 n = 0; n < band_rows / 2; ++n)
        half.push_back(event.param(0, first + n) + sums[row + n]);
      event.put_line(first, half);
    });
  }
}

/// Each unit sums half a band. It makes one tile's normals in 32, and gets the rest from the
/// others.
void sample_in_plane(const Draws& draws, Event& event, Value lane) {
  constexpr u32 rows = band_rows / 2;
  Var next(event.begin() - (event.begin() % rows));
  loop_while([&] { return plane_any(next < event.end()); },
             [&] {
               const Value first = next + cast<u64>(lane * rows);
               const Value start =
                   (min(first, event.length() - 1) / band_rows) * band_size(event.length());
               const Value own_tiles = cast<u32>(cast<i32>(event.table(start)));
               const Value tiles = plane_max(own_tiles);
               std::vector<Var> sums;
               while (sums.size() < rows) sums.emplace_back(draws.real(), 0);
               repeat((tiles + (plane_size - 1)) / plane_size, [&](Value lap) {
                 const Value before = lap * plane_size;
                 const Line made = tile_normals(draws.revisit(before + lane));
                 repeat(min(tiles - before, plane_size), [&](Value maker) {
                   Line normals;
                   for (const Value& normal : made) normals.push_back(plane_shuffle(normal, maker));
                   when(before + maker < own_tiles, [&] {
                     const Value tile =
                         start + 1 + (first % band_rows) + (cast<u64>(before + maker) * tile_size);
                     for (u64 n = 0; n < tile_columns * rows; ++n) {
                       const Value entry =
                           event.table(tile + (((n / rows) * band_rows) + (n % rows)));
                       sums[n % rows] = fma(entry, normals[n / rows], sums[n % rows]);
                     }
                   });
                 });
               });
               Line values;
               for (u64 n = 0; n < rows; ++n) values.push_back(event.param(0, first + n) + sums[n]);
               event.put_line(first, values);
               next = next + (rows * plane_size);
             });
}

void sample(const Draws& draws, Event& event) {
  if (const std::optional<Value> lane = event.lane()) return sample_in_plane(draws, event, *lane);
  const auto make_normals = [&](Value first, Value end, FunctionRef<void(Value, const Line&)> use) {
    repeat(end - first,
           [&](Value step) { use(first + step, tile_normals(draws.revisit(first + step))); });
  };
  if (event.room_for_notes() != 0) {
    make_normals(constant(DType::u32, 0), noted_tiles(event), [&](Value tile, const Line& normals) {
      for (u32 n = 0; n < tile_columns; ++n) event.note((tile * tile_columns) + n, normals[n]);
    });
  }
  const Value first = event.begin() / band_rows;
  const Value end = (event.end() + (band_rows - 1)) / band_rows;
  repeat(end - first, [&](Value step) { sample_band(draws, event, first + step, make_normals); });
}

}  // namespace

FamilySpec multivariate_normal() {
  return {
      .name = "multivariate_normal",
      .params = {finite("mean").for_example(0),
                 {.name = "cov",
                  .extent = Extent::matrix,
                  .example_array = {2, 0.6, -0.4, 0.6, 1, 0.3, -0.4, 0.3, 1.5}}},
      .constraints = {median_fits({"mean"}, [](std::span<const Value> mean) { return mean[0]; })},
      .support = "vectors along the last axis; cov is symmetric and positive semidefinite",
      .algorithm = "a pivoted Cholesky factor times Box-Muller normals",
      .event =
          std::make_shared<EventSpec>(EventSpec{.span = Span::whole,
                                                .example_length = 3,
                                                .table = {.size = table_size, .fill = fill_table},
                                                .sample = sample,
                                                .takes_notes_from = band_rows + 1,
                                                .fills_a_plane_from = 96}),
      .spread = [](std::span<const f64> params) {
        return Spread{params[0], std::sqrt(params[1])};
      }};
}

}  // namespace randjit::families
