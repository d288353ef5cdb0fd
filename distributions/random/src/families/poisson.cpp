#include <cmath>

#include "counts.hpp"
#include "families.hpp"
#include "randjit/core/math.hpp"

namespace randjit::families {

Value poisson_count(const Draws& draws, Value rate) {
  return choose(
      rate < least_rejection_mean,
      [&] {
        return invert_count(draws, exp_bounded(-rate),
                            [&](Value k) { return rate * (1 / (k + 1)); });
      },
      [&] { return reject_count(draws, std::array{Cell{rate, floor(rate), true}}, sqrt(rate)); });
}

FamilySpec poisson() {
  return {
      .name = "poisson",
      .params = {between("rate", 0, largest_rate).for_example(12.5).as(DType::f64)},
      .constraints = {median_fits({"rate"}, [](std::span<const Value> rate) { return rate[0]; })},
      .outcome = Outcome::discrete,
      .support = "0, 1, 2, ...",
      .algorithm = "inversion below a rate of 10, then transformed rejection",
      .sample = sampler(poisson_count),
      .spread = [](std::span<const f64> rate) { return Spread{rate[0], std::sqrt(rate[0])}; },
      // The hat ends about 4,100 deviations out.
      .stays_small = [](std::span<const Value> rate) { return rate[0] < 0x1p28; }};
}

}  // namespace randjit::families
