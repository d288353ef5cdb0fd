#include "continuous.hpp"
#include "families.hpp"

namespace randjit::families {

FamilySpec power() {
  return {.name = "power",
          .params = {positive_or_infinite("alpha").for_example(3)},
          .support = "(0, 1)",
          .algorithm = "exp of a negated exponential",
          .coordinates = 1,
          .sample = sampler([](Draws draws, Value alpha) {
            return draws.above(draws.below(exp(-draws.exponential(0) / alpha), 1), 0);
          }),
          .spread = [](std::span<const f64> alpha) { return Spread{1, 1 / alpha[0]}; }};
}

}  // namespace randjit::families
