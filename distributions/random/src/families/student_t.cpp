#include "continuous.hpp"
#include "families.hpp"
#include "randjit/core/word_math.hpp"

namespace randjit::families {
namespace {

/// Bailey (1994): one coordinate of the bivariate t, whose radius is sqrt(df expm1(2 E / df)).
Value sample(Draws draws, Value df) {
  // A larger df changes no digit of the radius, and E / df would underflow.
  df = min(df, 0x1p80);
  const Value x = draws.exponential(0) / df;
  const Value cosine = unit_circle(draws.bits(1, unsigned_of(draws.real())))[0];
  return assume_number(scaled_exp(cosine * sqrt(df * -expm1(-2 * x)), x));
}

}  // namespace

FamilySpec student_t() {
  return {.name = "student_t",
          .params = {positive_or_infinite("df").for_example(5)},
          .support = "all numbers",
          .algorithm = "Bailey's polar transform, with no rejection",
          .sample = sampler(sample)};
}

}  // namespace randjit::families
