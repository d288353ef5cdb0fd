#include "continuous.hpp"
#include "families.hpp"
#include "standard_gamma.hpp"

namespace randjit::families {
namespace {

/// So large a df leaves no spread in any float type.
Value finite_df(Value df) { return select(is_finite(df), df, 0x1p120); }

Value sample(Draws draws, Value df1, Value df2) {
  df1 = finite_df(df1);
  df2 = finite_df(df2);
  const GammaQuotient quotient(draws, positive_half(df1), positive_half(df2));
  const Value ratio = choose(
      quotient.needs_logarithm(), [&] { return exp(quotient.logarithm() + (log(df2) - log(df1))); },
      [&] {
        return quotient.relative() * ((quotient.centre(0) / df1) / (quotient.centre(1) / df2));
      });
  return draws.above(ratio, 0);
}

/// Right where it matters: only a small df2 makes it large, and then log(F) is nearly a difference
/// of two exponentials.
Value median(std::span<const Value> df) {
  const Value exponent = 2 * log(2 / (1 + (df[1] / df[0]))) / df[1];
  return select(df[1] < df[0], scaled_exp(min(df[1], 1), exponent), 1);
}

}  // namespace

FamilySpec fisher_f() {
  return {.name = "fisher_f",
          .params = {positive_or_infinite("df1").for_example(5),
                     positive_or_infinite("df2").for_example(10)},
          .constraints = {median_fits({"df1", "df2"}, median)},
          .support = "(0, inf)",
          .algorithm = "a ratio of two gammas, from their logarithms if a df is below 2",
          .sample = sampler(sample)};
}

}  // namespace randjit::families
