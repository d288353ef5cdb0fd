#include <numbers>

#include "continuous.hpp"
#include "families.hpp"

namespace randjit::families {

FamilySpec pareto() {
  const auto median = [](std::span<const Value> params) {
    return scaled_exp(params[1], std::numbers::ln2 / params[0]);
  };
  return {.name = "pareto",
          .params = {positive("alpha").for_example(3), positive("scale").defaults_to(1)},
          .constraints = {median_fits({"alpha", "scale"}, median)},
          .support = "[scale, inf)",
          .algorithm = "exp of an exponential",
          .sample = sampler([](Draws draws, Value alpha, Value scale) {
            return draws.at_least(scaled_exp(scale, draws.exponential(0) / alpha), scale);
          })};
}

}  // namespace randjit::families
