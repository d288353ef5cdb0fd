#include <cmath>
#include "families.hpp"
#include "noncentral.hpp"

namespace randjit::families {
namespace {

Value sample(Draws draws, Value df, Value nonc) {
  const Value one = constant(df.type(), 1);
  const Value x = choose(
      df >= 1, [&] { return shifted_chi_square(draws, df, nonc, one); },
      [&] { return scaled_gamma(draws.operand(2), mixed_shape(draws, df, nonc), 2 * one); });
  return draws.above(x, 0);
}

Value median(std::span<const Value> params) { return params[0] + params[1] - 1; }

Spread spread(std::span<const f64> params) {
  return {params[0] + params[1], std::sqrt((2 * params[0]) + (4 * params[1]))};
}

}  // namespace

FamilySpec noncentral_chi_square() {
  return {.name = "noncentral_chi_square",
          .params = {positive("df").for_example(3), noncentrality()},
          .constraints = {median_fits({"df", "nonc"}, median)},
          .support = "(0, inf)",
          .algorithm =
              "a gamma and a shifted normal's square; below df = 1, a Poisson mixture of gammas",
          .sample = sampler(sample),
          .spread = spread};
}

}  // namespace randjit::families
