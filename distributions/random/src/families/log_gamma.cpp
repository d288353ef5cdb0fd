#include <numbers>

#include "continuous.hpp"
#include "families.hpp"
#include "standard_gamma.hpp"

namespace randjit::families {

FamilySpec log_gamma() {
  // Only a tiny alpha can overflow.
  const auto median = [](std::span<const Value> alpha) { return -std::numbers::ln2 / alpha[0]; };
  return {
      .name = "log_gamma",
      .params = {positive("alpha").for_example(0.5)},
      .constraints = {median_fits({"alpha"}, median)},
      .support = "all numbers",
      .algorithm = "the logarithm of gamma's variate, formed without underflow",
      .sample = sampler([](Draws draws, Value alpha) { return log_standard_gamma(draws, alpha); })};
}

}  // namespace randjit::families
