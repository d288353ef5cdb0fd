#include "continuous.hpp"
#include "families.hpp"
#include "randjit/core/detail/bare_math.hpp"

namespace randjit::families {

FamilySpec cauchy() {
  return location_scale(
      {.name = "cauchy", .algorithm = "inversion of a whole word", .coordinates = 1, .sample = {}},
      [](const Draws& draws) { return -detail::bare_cotpi(signed_unit(draws, 0)); });
}

}  // namespace randjit::families
