#include "counts.hpp"
#include "families.hpp"
#include "randjit/core/math.hpp"
#include "standard_gamma.hpp"

namespace randjit::families {
namespace {

// Within these limits 97% of results or more are below `straight_steps`, and none is above 500.
constexpr f64 most_inverted_mean = 25;
constexpr f64 least_inverted_p = 0.1;
constexpr int straight_steps = 63;

Value invert(const Draws& draws, Value n, Value p) {
  const auto ratio = [&](Value k) { return (n + k) * ((1 - p) * (1 / (k + 1))); };
  return invert_count(draws, exp_bounded(n * log_positive(p)), ratio, straight_steps);
}

Value mix_poisson(const Draws& draws, Value n, Value p) {
  const Value rate = scaled_gamma(draws.operand(0), n, (1 - p) / p);
  draws.require(rate <= largest_rate,
                "negative_binomial: a result is beyond 9.2e18; p must be larger, or n smaller");
  return poisson_count(draws, min(rate, largest_rate));
}

Value is_inverted(Value n, Value p) {
  return p >= least_inverted_p && n * (1 - p) <= most_inverted_mean * p;
}

Value sample(Draws draws, Value n, Value p) {
  return choose(
      is_inverted(n, p), [&] { return invert(draws, n, p); },
      [&] { return mix_poisson(draws, n, p); });
}

Value median(std::span<const Value> params) {
  return gamma_median(params[0]) * ((1 - params[1]) / params[1]);
}

Value is_countable(std::span<const Value> params, DType /*dtype*/) {
  return median(params) <= largest_rate;
}

}  // namespace

FamilySpec negative_binomial() {
  return {.name = "negative_binomial",
          .params = {at_least("n", 0).for_example(5).as(DType::f64),
                     between("p", 1e-300, 1).for_example(0.3).as(DType::f64)},
          .constraints = {median_fits({"n", "p"}, median),
                          {{"n", "p"}, "the median result must be at most 9.2e18", is_countable}},
          .outcome = Outcome::discrete,
          .support = "0, 1, 2, ... failures",
          .algorithm =
              "inversion up to a mean of 25 if p is 0.1 or more, else Poisson with a gamma rate",
          .sample = sampler(sample),
          .stays_small = [](std::span<const Value> params) {
            return is_inverted(params[0], params[1]);
          }};
}

}  // namespace randjit::families
