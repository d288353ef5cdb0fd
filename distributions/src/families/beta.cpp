#include "continuous.hpp"
#include "families.hpp"
#include "standard_gamma.hpp"

namespace randjit::families {
namespace {

Value sample(Draws draws, Value alpha, Value beta) {
  const GammaQuotient quotient(draws, alpha, beta);
  const Value share = choose(
      quotient.needs_logarithm(),
      [&] {
        const Value logit = quotient.logarithm();
        const Value odds = exp(-abs(logit));
        const Value lesser = odds / (1 + odds);
        return select(logit < 0, lesser, 1 - lesser);
      },
      [&] {
        const Value larger = max(quotient.centre(0), quotient.centre(1));
        const Value x = quotient.relative() * (quotient.centre(0) / larger);
        return x / (x + (quotient.centre(1) / larger));
      });
  return draws.below(draws.above(share, 0), 1);
}

}  // namespace

FamilySpec beta() {
  return {.name = "beta",
          .params = {positive("alpha").for_example(2), positive("beta").for_example(5)},
          .support = "(0, 1)",
          .algorithm = "x / (x + y) for two gammas, from their logarithms if a shape is below 1",
          .sample = sampler(sample)};
}

}  // namespace randjit::families
