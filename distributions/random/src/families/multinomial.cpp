#include "counts.hpp"
#include "families.hpp"

#include "weights.hpp"

namespace randjit::families {
namespace {

/// Two entries for each class: its weight and that of all later classes, as shares of their sum.
/// Whichever is smaller is sampled, so neither is ever taken from 1.
void fill_table(const TableSource& source, std::span<u64> table) {
  const std::vector<f64> weights = relative_weights(source.numbers);
  f64 later = 0;
  for (std::size_t n = weights.size(); n-- > 0;) {
    const f64 sum = weights[n] + later;
    if (sum == 0) continue;
    table[2 * n] = std::bit_cast<u64>(weights[n] / sum);
    table[(2 * n) + 1] = std::bit_cast<u64>(later / sum);
    later = sum;
  }
}

void sample(const Draws& draws, Event& event) {
  Var left(event.param(0, event.begin()));
  repeat(cast<u32>(event.end()), [&](Value n) {
    const Value own = event.table(2 * n);
    const Value later = event.table((2 * n) + 1);
    const Value trials = left;
    const Value fewer = binomial_count(draws.iteration(n), trials, min(own, later));
    const Value count = select(later < own, trials - fewer, fewer);
    event.put(n, count);
    left = trials - count;
  });
}

}  // namespace

FamilySpec multinomial() {
  Param n = count_param("n", largest_rate).for_example(100);
  n.extent = Extent::draw;
  const auto [weights, logits] = weights_or_logits({30, 1, 0, 40, 20});
  return {.name = "multinomial",
          .params = {n, weights, logits},
          .constraints = {dtype_counts_to("n")},
          .outcome = Outcome::discrete,
          .support = "counts along the last axis that add up to n; give either weights or logits",
          .algorithm = "a binomial for each class, given those before it",
          .event = std::make_shared<EventSpec>(
              EventSpec{.span = Span::whole,
                        .example_length = 5,
                        .table = {.type = DType::f64,
                                  .size = [](std::size_t classes) { return 2 * classes; },
                                  .convert = logits_to_weights,
                                  .fill = fill_table,
                                  .converted = logits.name},
                        .sample = sample})};
}

}  // namespace randjit::families
