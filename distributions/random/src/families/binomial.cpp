#include "counts.hpp"
#include "families.hpp"
#include "randjit/core/math.hpp"

namespace randjit::families {
namespace {

Value sample(Draws draws, Value n, Value p) {
  const Value mirrored = p > 0.5;
  const Value count = binomial_count(draws, n, select(mirrored, 1 - p, p));
  return select(mirrored, n - count, count);
}

Value mean(std::span<const Value> params) { return cast<f64>(params[0]) * params[1]; }

}  // namespace

Value binomial_count(const Draws& draws, Value n, Value p) {
  const Value trials = cast<f64>(n);
  const Value mean = trials * p;
  const Value q = 1 - p;
  return choose(
      mean < least_rejection_mean,
      [&] {
        const Value odds = p / q;
        return invert_count(draws, exp_bounded(trials * log1p(-p)),
                            [&](Value k) { return (trials - k) * (odds * (1 / (k + 1))); });
      },
      [&] {
        const std::array cells{Cell{mean, floor(mean), true},
                               Cell{trials - mean, trials - floor(mean), false}};
        return reject_count(draws, cells, sqrt(mean * q));
      });
}

FamilySpec binomial() {
  return {.name = "binomial",
          .params = {count_param("n", largest_rate).for_example(100),
                     between("p", 0, 1).for_example(0.3).as(DType::f64)},
          .constraints = {median_fits({"n", "p"}, mean)},
          .outcome = Outcome::discrete,
          .support = "0 to n",
          .algorithm = "inversion below a mean of 10, then transformed rejection",
          .sample = sampler(sample),
          .stays_small = [](std::span<const Value> params) { return params[0] <= INT32_MAX; }};
}

}  // namespace randjit::families
