#include <numbers>

#include "continuous.hpp"
#include "families.hpp"
#include "randjit/core/word_math.hpp"

namespace randjit::families {
namespace {

using std::numbers::pi;

/// tan(angle / 2) about a mean of 0, by Best and Fisher (1979). The proposal is `narrowing` times a
/// Cauchy variate, accepted with probability y exp(1 - y). No step cancels, whatever kappa is.
Value half_angle_tangent(const Draws& draws, Value kappa) {
  const Value least_y = 0.5 + (0.25 / (sqrt(fma(kappa, kappa, 0.25)) + kappa));
  const Value total = fma(least_y, 0.5, kappa);
  const Value narrowing = sqrt(0.5 * least_y) / sqrt(total);
  const Value growth = least_y * (kappa / total);
  return draws.until_accepted([&](Draws attempt) {
    const auto [cosine, sine] = unit_circle(attempt.bits(0, unsigned_of(draws.real())));
    const Value cauchy = sine / cosine;
    const Value tangent = narrowing * cauchy;
    const Value y = fma(growth, cauchy * cauchy / fma(tangent, tangent, 1), least_y);
    return Candidate{tangent, attempt.exponential(1) > (y - 1) - log_positive(y)};
  });
}

/// An f64 angle, less the nearest whole number of turns.
Value wrapped(Value angle) {
  constexpr f64 rest_of_two_pi = 2.4492935982947064e-16;
  const Value turns = round_even(angle * (0.5 / pi));
  return fma(turns, -rest_of_two_pi, fma(turns, -2 * pi, angle));
}

Value sample(Draws draws, Value mean, Value kappa) {
  const Value x = fma(atan(half_angle_tangent(draws, kappa)), 2, cast(draws.real(), wrapped(mean)));
  const Value inside = select(x > pi, x - (2 * pi), select(x < -pi, x + (2 * pi), x));
  // The f32 nearest to pi is above it.
  const f64 edge = draws.real() == DType::f32 ? 0x1.921fb4p+1 : pi;
  return draws.at_most(draws.at_least(inside, -edge), edge);
}

}  // namespace

FamilySpec von_mises() {
  return {.name = "von_mises",
          .params = {between("mean", -1e15, 1e15).for_example(0).as(DType::f64),
                     at_least("kappa", 0).for_example(2)},
          .support = "[-pi, pi]",
          .algorithm = "Best-Fisher rejection, in tangents of half angles",
          .sample = sampler(sample)};
}

}  // namespace randjit::families
