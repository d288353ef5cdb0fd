#include "continuous.hpp"
#include "families.hpp"
#include "standard_gamma.hpp"

namespace randjit::families {

FamilySpec chi_square() {
  const auto median = [](std::span<const Value> df) { return df[0] - (2.0 / 3); };
  return {.name = "chi_square",
          .params = {positive("df").for_example(3)},
          .constraints = {median_fits({"df"}, median)},
          .support = "(0, inf)",
          .algorithm = "gamma(df / 2, 2)",
          .sample = sampler([](Draws draws, Value df) {
            return draws.above(scaled_gamma(draws, positive_half(df), constant(df.type(), 2)), 0);
          })};
}

}  // namespace randjit::families
