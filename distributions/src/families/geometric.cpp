#include <numbers>

#include "counts.hpp"
#include "families.hpp"
#include "randjit/core/math.hpp"

namespace randjit::families {
namespace {

/// One f64 cannot resolve every trial of a long wait. The whole laps of 2^32 trials and the trials
/// left over are independent, so each gets a draw of its own.
Value long_wait(const Draws& draws, Value rate) {
  const Value laps = floor(draws.exponential(0, DType::f64) / (rate * 0x1p32));
  const Value within_lap = expm1(rate * -0x1p32) * draws.unit(1, DType::f64);
  const Value trials = min(floor(-log1p(within_lap) / rate), 0x1p32 - 1);
  if (is_float(draws.dtype())) return fma(laps, 0x1p32, trials + 1);
  const Value failures = cast<u64>((small_integer(laps) << 32) + small_integer(trials));
  return select(laps < 0x1p32, max(failures, failures + 1), max_bits(DType::u64));
}

Value sample(Draws draws, Value p) {
  const Value rate = -log1p(-p);
  return choose(
      p < 0x1p-28, [&] { return long_wait(draws, rate); },
      [&] {
        const Value trials = floor(draws.exponential(0, DType::f64) * (1 / rate)) + 1;
        return is_float(draws.dtype()) ? trials : cast<u64>(small_integer(trials));
      });
}

Value median(std::span<const Value> p) { return -std::numbers::ln2 / log1p(-p[0]); }

}  // namespace

FamilySpec geometric() {
  return {.name = "geometric",
          .params = {between("p", 1e-300, 1).for_example(0.2).as(DType::f64)},
          .constraints = {median_fits({"p"}, median)},
          .outcome = Outcome::discrete,
          .narrowest_bits = 64,
          .support = "1, 2, 3, ...",
          .algorithm = "inversion of an exponential, in two parts when p is tiny",
          .sample = sampler(sample)};
}

}  // namespace randjit::families
