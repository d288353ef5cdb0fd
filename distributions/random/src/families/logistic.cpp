#include "continuous.hpp"
#include "families.hpp"
#include "randjit/core/word_math.hpp"

namespace randjit::families {

FamilySpec logistic() {
  return location_scale({.name = "logistic",
                         .algorithm = "inversion of a whole word",
                         .coordinates = 1,
                         .sample = {}},
                        [](const Draws& draws) {
                          const Value word = draws.bits(0, unsigned_of(draws.real()));
                          const Value lower = neg_log_unit(word);
                          return neg_log_unit(~word) - lower;
                        });
}

}  // namespace randjit::families
