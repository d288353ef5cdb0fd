#include <numbers>

#include "continuous.hpp"
#include "families.hpp"

namespace randjit::families {

FamilySpec exponential() {
  const auto median = [](std::span<const Value> scale) { return scale[0] * std::numbers::ln2; };
  return {.name = "exponential",
          .params = {scale_param()},
          .constraints = {median_fits({"scale"}, median)},
          .support = "(0, inf), to 22.9 times scale (45.1 in f64)",
          .algorithm = "inversion of a whole word",
          .coordinates = 1,
          .sample = sampler([](Draws draws, Value scale) {
            return keep_positive(draws, scale * draws.exponential(0), scale);
          })};
}

}  // namespace randjit::families
