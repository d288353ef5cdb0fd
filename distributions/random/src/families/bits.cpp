#include "families.hpp"

namespace randjit::families {

FamilySpec bits() {
  return {.name = "bits",
          .outcome = Outcome::bits,
          .support = "every value of the dtype",
          .algorithm = "the engine's words, little-endian",
          .coordinates = 1,
          .sample =
              sampler([](Draws d) { return cast(d.dtype(), d.bits(0, unsigned_of(d.dtype()))); })};
}

}  // namespace randjit::families
