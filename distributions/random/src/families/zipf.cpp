#include <numbers>

#include "counts.hpp"
#include "families.hpp"
#include "randjit/core/math.hpp"

namespace randjit::families {
namespace {

constexpr int octaves = 53;

/// How fast the logarithm of the hat's mass falls from one octave to the next.
Value decay_of(Value alpha) { return (alpha - 1) * std::numbers::ln2; }

/// The hat is level from each power of two to the next. Inversion picks such an octave and random
/// bits pick within it, so that every number can occur however large it is.
Value sample(Draws draws, Value alpha) {
  const Value decay = decay_of(alpha);
  const Value minus_mass = expm1(decay * -octaves);
  return draws.until_accepted([&](Draws attempt) {
    const Value depth = log1p(minus_mass * attempt.unit(0, DType::f64)) * (-1 / decay);
    const Value octave = min(floor(depth), octaves - 1);
    const Value first = bitcast<f64>(small_integer(octave + 1023) << 52);
    const Value step = floor(attempt.unit(1, DType::f64) * first);
    const Value word = attempt.bits(2, DType::u32);
    const Value accepted = is_positive(attempt, [&](DType type) {
      const Value rise = log_positive(cast(type, 1 + (step / first)));
      return -fma(cast(type, min(alpha, 1e3)), rise, log_positive(coin_from(word, type)));
    });
    return Candidate{large_integer(first + step), accepted};
  });
}

/// The power of two below it.
Value median(std::span<const Value> alpha) {
  const Value decay = decay_of(alpha[0]);
  return exp2(floor(log1p(0.5 * expm1(decay * -octaves)) / -decay));
}

}  // namespace

FamilySpec zipf() {
  return {.name = "zipf",
          .params = {{.name = "alpha", .domain = {.low = 1}, .example = 2, .type = DType::f64}},
          .constraints = {median_fits({"alpha"}, median)},
          .outcome = Outcome::discrete,
          .support = "1, 2, 3, ... below 2^53",
          .algorithm = "rejection from a hat that is level between powers of two",
          .sample = sampler(sample)};
}

}  // namespace randjit::families
