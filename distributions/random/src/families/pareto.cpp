#include <numbers>

#include "continuous.hpp"
#include "families.hpp"

namespace randjit::families {

FamilySpec pareto() {
  const auto median = [](std::span<const Value> params) {
    return scaled_exp(cast(params[0].type(), params[1]), std::numbers::ln2 / params[0]);
  };
  return {.name = "pareto",
          .params = {positive_or_infinite("alpha").for_example(3),
                     positive("scale").defaults_to(1).as(Bound::lower)},
          .constraints = {median_fits({"alpha", "scale"}, median)},
          .support = "[scale, inf)",
          .algorithm = "exp of an exponential",
          .coordinates = 1,
          .sample = sampler([](Draws draws, Value alpha, Value scale) {
            return draws.at_least(
                scaled_exp(cast(draws.real(), scale), draws.exponential(0) / alpha), scale);
          }),
          .spread = [](std::span<const f64> params) {
            return Spread{params[1], params[1] / params[0]};
          }};
}

}  // namespace randjit::families
