// A mean with its standard error, from the spread of the samples or of several scramblings.

#include <cmath>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/distributions/defaults.hpp"
#include "randjit/distributions/detail/reduction.hpp"

namespace randjit {
namespace detail {
namespace {

constexpr u64 sobol_points = u64{1} << 32;

struct Moments {
  f64 count;
  f64 sum;
  f64 squares;
};

Estimate from_samples(const Moments& moments) {
  return {moments.sum / moments.count,
          std::sqrt(moments.squares / (moments.count - 1) / moments.count)};
}

Estimate from_scramblings(std::span<const Moments> lots) {
  Moments means{static_cast<f64>(lots.size()), 0, 0};
  for (const Moments& lot : lots) means.sum += lot.sum / lot.count;
  for (const Moments& lot : lots) {
    const f64 gap = (lot.sum / lot.count) - (means.sum / means.count);
    means.squares += gap * gap;
  }
  return from_samples(means);
}

}  // namespace

std::vector<Samples> samples_to_estimate(const Key& key, const Distribution& distribution,
                                         u64 positions, const EstimateOptions& options) {
  const Family& family = distribution.family();
  if (family.spans_last_axis()) {
    reject("{} gives rows, and an estimate is of single numbers; reduce takes a shape and an axis",
           family.name());
  }
  const u64 most = options.quasi ? sobol_points * EstimateOptions::scramblings : max_elements;
  if (positions < 2 || positions > most) {
    reject("n is {}; it must be from 2 to {}", positions, most);
  }
  Samples lot{key,          distribution, default_shape_for(distribution, options.fill),
              {DType::f64}, options.fill, options.progress};
  if (lot.shape.empty()) lot.shape.push_back(1);
  if (lot.shape.back() != 1 && (options.quasi || static_cast<u64>(lot.shape.back()) != positions)) {
    reject(
        "the arrays have shape {}, whose last axis stands for the positions; it must be 1{}, so "
        "give x[:, None] for an estimate for each x",
        lot.shape.to_string(), options.quasi ? "" : " or n");
  }
  lot.shape.back() = static_cast<i64>(positions);
  if (!options.quasi) return {lot};

  if (options.fill.window || options.fill.index) {
    reject("quasi is asked for, with a window or an index; Sobol points always start at the first");
  }
  // Every row gets the same points.
  Dims global_shape = lot.shape;
  global_shape.back() = sobol_points;
  lot.options.window = Window::whole(global_shape);
  lot.shape.back() = static_cast<i64>(ceil_div(positions, EstimateOptions::scramblings));
  std::vector<Samples> lots;
  for (const Key& own : key.split(EstimateOptions::scramblings)) lots.emplace_back(lot).key = own;
  return lots;
}

Estimates estimates_from(const Dims& kept, std::size_t results,
                         std::span<const std::vector<u64>> roots) {
  const DefaultFloatEnv float_env;
  const u64 places = element_count(kept);
  Estimates estimates{kept, std::vector<std::vector<Estimate>>(results)};
  std::vector<Moments> lots(roots.size());
  for (std::size_t result = 0; result < results; ++result) {
    for (u64 place = 0; place < places; ++place) {
      std::ranges::transform(roots, lots.begin(), [&](const std::vector<u64>& root) {
        const auto field = [&](u64 n) {
          return std::bit_cast<f64>(root.at((((3 * result) + n) * places) + place));
        };
        return Moments{field(0), field(1), field(2)};
      });
      estimates.results[result].push_back(lots.size() == 1 ? from_samples(lots[0])
                                                           : from_scramblings(lots));
    }
  }
  return estimates;
}

}  // namespace detail

Estimates estimate(const Client& client, const Key& key, const Distribution& distribution,
                   u64 positions, const EstimateOptions& options) {
  const std::vector<Samples> lots =
      detail::samples_to_estimate(key, distribution, positions, options);
  const detail::Outline outline(detail::Statistic::moments, lots[0], -1);
  std::vector<std::vector<u64>> roots;
  roots.reserve(lots.size());
  for (const Samples& lot : lots) {
    roots.push_back(
        fold_samples(client, lot, outline, 0, outline.extent, options.quasi).root(client));
  }
  return detail::estimates_from(outline.kept, outline.folding.dtypes.size(), roots);
}

}  // namespace randjit
