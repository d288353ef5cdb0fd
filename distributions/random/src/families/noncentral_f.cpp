#include "families.hpp"
#include "noncentral.hpp"

namespace randjit::families {
namespace {

Value sample(Draws draws, Value df1, Value df2, Value nonc) {
  const Value shape = positive_half(df2);
  const auto directly = [&] {
    return shifted_chi_square(draws, df1, nonc, 1 / df1) *
           (shape / raised_gamma(draws.operand(2), shape));
  };
  const auto by_logarithms = [&] {
    const GammaQuotient quotient(draws.operand(3), mixed_shape(draws, df1, nonc), shape);
    return exp(quotient.logarithm() + (log(df2) - log(df1)));
  };
  return draws.above(choose(df1 >= 1 && df2 >= 2, directly, by_logarithms), 0);
}

/// A lower bound, which counts only what the shift adds.
Value median(std::span<const Value> params) { return max(params[1] - 2, 0) / params[0]; }

}  // namespace

FamilySpec noncentral_f() {
  return {
      .name = "noncentral_f",
      .params = {positive("df1").for_example(5), positive("df2").for_example(10), noncentrality()},
      .constraints = {median_fits({"df1", "nonc"}, median)},
      .support = "(0, inf)",
      .algorithm = "a noncentral chi-square over a gamma, from their logarithms if a df is small",
      .sample = sampler(sample)};
}

}  // namespace randjit::families
