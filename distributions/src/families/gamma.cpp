#include "families.hpp"
#include "randjit/core/math.hpp"

namespace randjit::families {
namespace {

/// Marsaglia and Tsang, 2000.
Value sample(Draws draws, Value alpha, Value scale) {
  const Value d = alpha - (1.0 / 3);
  const Value c = 1 / (3 * sqrt(d));
  const Value standard = draws.first_accepted([&](Draws attempt) {
    const Value z = attempt.normal(0);
    const Value root = fma(c, z, 1);
    const Value v = root * root * root;
    const Value log_ratio = fma(0.5 * z, z, d * (1 - v + log(v)));
    return Candidate{d * v, root > 0 && -attempt.exponential(1) < log_ratio};
  });
  return draws.above(standard * scale, 0);
}

}  // namespace

FamilySpec gamma() {
  return {.name = "gamma",
          .params = {between("alpha", 1, 1e4).for_example(2.5), positive("scale").defaults_to(1)},
          .support = "(0, inf)",
          .algorithm = "Marsaglia-Tsang rejection",
          .sample = sampler(sample)};
}

}  // namespace randjit::families
