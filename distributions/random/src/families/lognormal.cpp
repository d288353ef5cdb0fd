#include <cmath>

#include "continuous.hpp"
#include "families.hpp"

namespace randjit::families {

FamilySpec lognormal() {
  const auto median = [](std::span<const Value> mean) { return exp(mean[0]); };
  return {.name = "lognormal",
          .params = {finite("mean").defaults_to(0), at_least("std", 0).defaults_to(1)},
          .constraints = {median_fits({"mean"}, median)},
          .support = "(0, inf)",
          .algorithm = "exp of a normal",
          .coordinates = 1,
          .sample = sampler([](Draws draws, Value mean, Value std) {
            return draws.above(exp(fma(draws.normal(0), std, mean)), 0);
          }),
          .spread = [](std::span<const f64> params) {
            return Spread{std::exp(params[0]), std::exp(params[0]) * params[1]};
          }};
}

}  // namespace randjit::families
