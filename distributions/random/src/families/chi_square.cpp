#include <cmath>

#include "continuous.hpp"
#include "families.hpp"
#include "standard_gamma.hpp"

namespace randjit::families {

FamilySpec chi_square() {
  const auto median = [](std::span<const Value> df) { return df[0] - (2.0 / 3); };
  return {.name = "chi_square",
          .params = {at_least("df", 0).for_example(3)},
          .constraints = {median_fits({"df"}, median)},
          .support = "(0, inf)",
          .algorithm = "gamma(df / 2, 2)",
          .sample = sampler([](Draws draws, Value df) {
            return keep_positive(
                draws, scaled_gamma(draws, positive_half(df), constant(df.type(), 2)), df);
          }),
          .spread = [](std::span<const f64> df) { return Spread{df[0], std::sqrt(2 * df[0])}; }};
}

}  // namespace randjit::families
