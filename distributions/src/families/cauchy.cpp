#include "continuous.hpp"
#include "families.hpp"

namespace randjit::families {

FamilySpec cauchy() {
  return location_scale({.name = "cauchy", .algorithm = "inversion of a whole word", .sample = {}},
                        [](const Draws& draws) {
                          const Value angle = signed_unit(draws, 0);
                          return -cospi(angle) / sinpi(angle);
                        });
}

}  // namespace randjit::families
