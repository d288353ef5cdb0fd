#include <cmath>

#include "continuous.hpp"
#include "families.hpp"
#include "standard_gamma.hpp"

namespace randjit::families {

FamilySpec gamma() {
  const auto median = [](std::span<const Value> params) {
    return gamma_median(params[0]) * params[1];
  };
  return {
      .name = "gamma",
      .params = {at_least("alpha", 0).for_example(2.5), scale_param()},
      .constraints = {median_fits({"alpha", "scale"}, median)},
      .support = "(0, inf)",
      .algorithm =
          "Marsaglia-Tsang rejection; below alpha = 1, gamma(alpha + 1) times a power of a uniform",
      .sample = sampler([](Draws draws, Value alpha, Value scale) {
        return keep_positive(draws, scaled_gamma(draws, alpha, scale), min(alpha, scale));
      }),
      .spread = [](std::span<const f64> params) {
        return Spread{params[0] * params[1], std::sqrt(params[0]) * params[1]};
      }};
}

}  // namespace randjit::families
