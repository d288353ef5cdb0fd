#include "continuous.hpp"
#include "families.hpp"
#include "standard_gamma.hpp"

namespace randjit::families {
namespace {

Value sample(Draws draws, Value alpha, Value beta) {
  const GammaParts x(draws.operand(0), alpha);
  const GammaParts y(draws.operand(1), beta);
  const Value share = choose(
      alpha < 1 || beta < 1,
      [&] {
        const Value logit = log_ratio(x, y);
        const Value odds = exp(-abs(logit));
        const Value lesser = odds / (1 + odds);
        return select(logit < 0, lesser, 1 - lesser);
      },
      [&] {
        // Halves cannot overflow their sum.
        const Value half = 0.5 * x.base;
        return half / fma(y.base, 0.5, half);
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
