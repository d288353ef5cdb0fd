#include "counts.hpp"
#include "families.hpp"
#include "randjit/distributions/rounding.hpp"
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

Value fits(std::span<const Value> n, DType dtype) {
  return cast<u64>(n[0]) <= largest_whole(dtype);
}

}  // namespace

FamilySpec multinomial() {
  Param n = count_param("n", largest_rate).for_example(100);
  n.extent = Extent::draw;
  return {.name = "multinomial",
          .params = {n, weights_param("weights", {30, 1, 0, 40, 20})},
          .constraints = {{{"n"}, "the dtype must hold every number from 0 to n", fits}},
          .outcome = Outcome::discrete,
          .support = "counts along the last axis that add up to n",
          .algorithm = "a binomial for each class, given those before it",
          .event = std::make_shared<EventSpec>(
              EventSpec{.span = Span::whole,
                        .example_length = 5,
                        .table = {.type = DType::f64,
                                  .size = [](std::size_t classes) { return 2 * classes; },
                                  .fill = fill_table},
                        .sample = sample})};
}

}  // namespace randjit::families
