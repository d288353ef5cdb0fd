#include "continuous.hpp"
#include "families.hpp"

namespace randjit::families {

FamilySpec normal() {
  return {
      .name = "normal",
      .params = {finite("mean").defaults_to(0), at_least("std", 0).defaults_to(1)},
      .constraints = {median_fits({"mean"}, [](std::span<const Value> mean) { return mean[0]; })},
      .support = "all numbers, to 6.76 std from the mean (9.49 in f64)",
      .algorithm = "Box-Muller on neighbouring pairs",
      .coordinates = 1,
      .sample = sampler([](Draws d, Value mean, Value std) {
        return assume_number(fma(d.normal(0), std, mean));
      }),
      .spread = located_and_scaled};
}

}  // namespace randjit::families
