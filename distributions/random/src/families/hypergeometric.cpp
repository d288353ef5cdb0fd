#include "counts.hpp"
#include "families.hpp"
#include "randjit/core/math.hpp"

namespace randjit::families {
namespace {

/// An urn in which at most half of the items are marked and at most half are taken.
struct Urn {
  Value marked;
  Value taken;
  Value total;
  /// total - marked - taken.
  Value rest;
};

/// Stirling's formula for the four factorials, arranged so that no term is far above the mean.
Value probability_of_zero(const Urn& urn) {
  const Value all = urn.total + 1;
  const Value rest = urn.rest + 1;
  const Value tails = (stirling_tail(all - urn.marked) - stirling_tail(all)) +
                      (stirling_tail(all - urn.taken) - stirling_tail(rest));
  const Value overlap = (rest - 0.5) * log1p((urn.marked * urn.taken) / (all * rest));
  return exp_bounded(fma(urn.taken, log1p(-urn.marked / all),
                         fma(urn.marked, log1p(-urn.taken / all), overlap + tails)));
}

Value marked_taken(const Draws& draws, const Urn& urn) {
  const Value mean = (urn.marked * urn.taken) / max(urn.total, 1);
  return choose(
      mean < least_rejection_mean,
      [&] {
        return invert_count(draws, probability_of_zero(urn), [&](Value k) {
          return ((urn.marked - k) * (urn.taken - k)) / ((k + 1) * (urn.rest + (k + 1)));
        });
      },
      [&] {
        const Value whole = floor(mean);
        const std::array cells{Cell{mean, whole, true},
                               Cell{urn.marked - mean, urn.marked - whole, false},
                               Cell{urn.taken - mean, urn.taken - whole, false},
                               Cell{urn.rest + mean, urn.rest + whole, true}};
        const Value variance = mean * (1 - urn.marked / urn.total) * (1 - urn.taken / urn.total);
        return reject_count(draws, cells, sqrt(variance));
      });
}

Value enough_items(std::span<const Value> counts, DType /*dtype*/) {
  return counts[2] <= counts[0] + counts[1];
}

Value mean(std::span<const Value> counts) {
  return cast<f64>(counts[0]) * cast<f64>(counts[2]) / cast<f64>(max(counts[0] + counts[1], 1));
}

}  // namespace

Value hypergeometric_count(const Draws& draws, Value good, Value bad, Value count) {
  const Value total = good + bad;
  const Value marked = min(good, bad);
  const Value taken = min(count, total - count);
  const Value hits = marked_taken(draws, {cast<f64>(marked), cast<f64>(taken), cast<f64>(total),
                                          cast<f64>(total - marked - taken)});
  const Value marked_drawn = select(taken == count, hits, marked - hits);
  return select(marked == good, marked_drawn, count - marked_drawn);
}

FamilySpec hypergeometric() {
  return {
      .name = "hypergeometric",
      .params = {count_param("good", most_items).for_example(60),
                 count_param("bad", most_items).for_example(140),
                 count_param("draws", 2 * most_items).for_example(50)},
      .constraints = {{{"good", "bad", "draws"}, "draws must be at most good + bad", enough_items},
                      median_fits({"good", "bad", "draws"}, mean)},
      .outcome = Outcome::discrete,
      .support = "max(0, draws - bad) to min(good, draws)",
      .algorithm = "inversion below a mean of 10, then transformed rejection",
      .sample = sampler(hypergeometric_count)};
}

}  // namespace randjit::families
