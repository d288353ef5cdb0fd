#include "continuous.hpp"
#include "families.hpp"

namespace randjit::families {

FamilySpec weibull() {
  const auto median = [](std::span<const Value> params) {
    constexpr f64 log_log_two = -0.36651292058166435;
    return scaled_exp(params[1], log_log_two / params[0]);
  };
  return {.name = "weibull",
          .params = {positive_or_infinite("k").for_example(1.5), scale_param()},
          .constraints = {median_fits({"k", "scale"}, median)},
          .support = "(0, inf)",
          .algorithm = "a power of an exponential",
          .coordinates = 1,
          .sample = sampler([](Draws draws, Value k, Value scale) {
            const Value exponent = log_positive(draws.exponential(0)) / k;
            return keep_positive(draws, scaled_exp(scale, exponent), scale);
          }),
          .spread = [](std::span<const f64> params) {
            return Spread{params[1], params[1] / params[0]};
          }};
}

}  // namespace randjit::families
