#include <numbers>

#include "counts.hpp"
#include "families.hpp"
#include "randjit/core/math.hpp"
#include "randjit/core/word_math.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::families {
namespace {

/// One f64 cannot resolve every trial of a long wait. The whole laps of 2^32 trials and the trials
/// left over are independent, so each gets a draw of its own.
Value long_wait(const Draws& draws, Value exponential, Value rate) {
  const Value laps = floor(exponential / (rate * 0x1p32));
  const Value within_lap = expm1(rate * -0x1p32) * draws.unit(2, DType::f64);
  const Value trials = min(floor(-log1p(within_lap) / rate), 0x1p32 - 1);
  if (is_float(draws.dtype())) return fma(laps, 0x1p32, trials + 1);
  draws.require(laps < 0x1p32, "geometric: a result is beyond 2^64; p must be larger");
  return cast<u64>((small_integer(laps) << 32) + small_integer(trials)) + 1;
}

/// The type that is cheapest to store.
DType result_type(const Draws& draws) {
  return is_float(draws.dtype()) ? DType::f64 : draws.dtype();
}

Value exponential(const Draws& draws) {
  return neg_log_unit(join(draws.bits(1, DType::u32), draws.bits(0, DType::u32)));
}

Value short_wait(const Draws& draws, Value rate) {
  const Value trials = floor(exponential(draws) * (1 / rate)) + 1;
  return is_float(draws.dtype()) ? trials : cast<u64>(small_integer(trials));
}

struct Guess {
  Value trials;
  Value doubtful;
};

/// `short_wait` from the exponential's upper word alone, in f32. Up to 9 that is within 2^-18 of
/// the whole, so it is right unless it comes near a step. Larger ones are put on a step.
Guess guess_wait(const Draws& draws, Value rate) {
  constexpr f64 rounder = 0x1.8p23;
  const Value scale = cast<f32>(min(1 / rate, 0x1p17));
  const Value middle =
      min(assume_number(fma(draws.exponential(0, DType::f32), scale, 0.5)), floor(9 * scale) + 0.5);
  const Value shifted = assume_number(middle + rounder);
  const Value trials = bitcast<i32>(shifted) - bitcast<i32>(constant(DType::f32, rounder));
  const Value near_step = abs(middle - (shifted - rounder)) >= fma(scale, -0x1p-17, 0.5 - 0x1p-22);
  // No guess is negative, or above 2^21.
  const DType type = result_type(draws);
  return {cast(type, trials), size_of(type) < 4 ? near_step || !fits_in(type, trials) : near_step};
}

Value sample(Draws draws, Value p) {
  const Value rate = -log1p(-p);
  const Value is_long = p < 0x1p-28;
  const Guess guess = guess_wait(draws, rate);
  Var trials(guess.trials);
  Var doubtful(guess.doubtful);
  if (is_invariant(p)) {
    // Here too many guesses would fail.
    rarely(p < 0x1p-14 && !is_long, [&] {
      const Value exact = short_wait(draws, rate);
      trials = cast(trials.type(), exact);
      doubtful = is_float(exact.type()) ? Value(false) : !fits_in(trials.type(), exact);
    });
  }
  return draws.seldom(doubtful, trials, [&] {
    return to_stored(choose(
                         is_long, [&] { return long_wait(draws, exponential(draws), rate); },
                         [&] { return short_wait(draws, rate); }),
                     trials.type());
  });
}

Value median(std::span<const Value> p) { return -std::numbers::ln2 / log1p(-p[0]); }

}  // namespace

FamilySpec geometric() {
  return {.name = "geometric",
          .params = {between("p", 1e-300, 1).for_example(0.2).as(DType::f64)},
          .constraints = {median_fits({"p"}, median)},
          .outcome = Outcome::discrete,
          .support = "1, 2, 3, ...",
          .algorithm = "inversion of an exponential, in two parts when p is tiny",
          .coordinates = 1,
          .sample = sampler(sample)};
}

}  // namespace randjit::families
