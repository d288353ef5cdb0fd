#include "continuous.hpp"
#include "families.hpp"
#include "randjit/core/word_math.hpp"

namespace randjit::families {

FamilySpec laplace() {
  return location_scale({.name = "laplace",
                         .algorithm = "an exponential with a random sign",
                         .coordinates = 1,
                         .sample = {}},
                        [](const Draws& draws) {
                          const Value word = draws.bits(0, unsigned_of(draws.real()));
                          const Value size = neg_log_unit((word << 1) | 1);
                          return select(bitcast(signed_of(word.type()), word) < 0, size, -size);
                        });
}

}  // namespace randjit::families
