#include "continuous.hpp"
#include "families.hpp"

namespace randjit::families {

FamilySpec rayleigh() {
  const auto median = [](std::span<const Value> scale) { return scale[0] * 1.1774100225154747; };
  return {.name = "rayleigh",
          .params = {scale_param()},
          .constraints = {median_fits({"scale"}, median)},
          .support = "(0, inf)",
          .algorithm = "the square root of an exponential",
          .coordinates = 1,
          .sample = sampler([](Draws draws, Value scale) {
            return keep_positive(draws, scale * sqrt(2 * draws.exponential(0)), scale);
          })};
}

}  // namespace randjit::families
