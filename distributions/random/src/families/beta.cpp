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
  // A shape of 0 closes the interval on the other end.
  const Value zero = constant(share.type(), 0);
  const Value least = select(beta == 0, 1, select(alpha == 0, 0, draws.above(zero, 0)));
  const Value most = select(alpha == 0, 0, select(beta == 0, 1, draws.below(zero + 1, 1)));
  return min(max(assume_number(share), least), most);
}

Value either_is_positive(std::span<const Value> shapes, DType /*dtype*/) {
  return shapes[0] > 0 || shapes[1] > 0;
}

}  // namespace

FamilySpec beta() {
  return {.name = "beta",
          .params = {at_least("alpha", 0).for_example(2), at_least("beta", 0).for_example(5)},
          .constraints = {{{"alpha", "beta"}, "one of them must be positive", either_is_positive}},
          .support = "(0, 1)",
          .algorithm = "x / (x + y) for two gammas, from their logarithms if a shape is below 1",
          .sample = sampler(sample)};
}

}  // namespace randjit::families
