#include "continuous.hpp"
#include "families.hpp"

namespace randjit::families {

FamilySpec gumbel() {
  constexpr f64 median = 0.36651292058166435;
  return location_scale(
      {.name = "gumbel",
       .algorithm = "minus the logarithm of an exponential",
       .coordinates = 1,
       .sample = {}},
      [](const Draws& draws) { return -log_positive(draws.exponential(0)); }, median);
}

}  // namespace randjit::families
