#include "counts.hpp"
#include "families.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/core/detail/fail.hpp"
#include "weights.hpp"

namespace randjit::families {
namespace {

/// Entry n counts the items of color n and of all later ones. The last is 0.
void fill_table(const TableSource& source, std::span<u64> table) {
  for (std::size_t n = source.length; n-- > 0;) {
    const f64 count = source.numbers[n];
    if (count != std::floor(count)) detail::reject("holds {}; each must be a whole number", count);
    table[n] = table[n + 1] + static_cast<u64>(count);
    if (table[n] > static_cast<u64>(most_items)) {
      detail::reject("adds up to more than {}, which is the limit", most_items);
    }
  }
}

void sample(const Draws& draws, Event& event) {
  const auto items_from = [&](Value color) { return cast<i64>(event.table(color)); };
  const Value wanted = event.param(1, event.begin());
  const Value total = items_from(constant(DType::u32, 0));
  detail::require(
      wanted <= total,
      [] {
        return "multivariate_hypergeometric: draws is {i64}; it must be at most the sum of colors, "
               "{i64}";
      },
      std::array{wanted, total});
  Var left(min(wanted, total));
  const Value last = event.length() - 1;
  repeat(cast<u32>(min(event.end(), last)), [&](Value n) {
    const Value later = items_from(n + 1);
    const Value count =
        hypergeometric_count(draws.iteration(n), items_from(n) - later, later, left);
    event.put(n, count);
    left = left - count;
  });
  event.put(last, left);
}

}  // namespace

FamilySpec multivariate_hypergeometric() {
  Param colors = weights_param("colors", {30, 1, 0, 40, 20});
  // Tables are made from f64.
  colors.domain.high = 0x1p53;
  Param draws = count_param("draws", most_items).for_example(35);
  draws.extent = Extent::draw;
  return {.name = "multivariate_hypergeometric",
          .params = {colors, draws},
          .constraints = {dtype_counts_to("draws")},
          .outcome = Outcome::discrete,
          .support = "counts along the last axis that add up to draws; colors are whole numbers",
          .algorithm = "a hypergeometric for each color, given those before it",
          .event = std::make_shared<EventSpec>(
              EventSpec{.span = Span::whole,
                        .example_length = 5,
                        .table = {.type = DType::u64,
                                  .size = [](std::size_t length) { return length + 1; },
                                  .fill = fill_table},
                        .sample = sample})};
}

}  // namespace randjit::families
