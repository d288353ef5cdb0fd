#include "counts.hpp"
#include "families.hpp"
#include "randjit/core/math.hpp"

namespace randjit::families {
namespace {

// Up to this p, 99.4% of results or more are within `straight_steps`, and none is above 400.
constexpr f64 most_inverted_p = 0.9;
constexpr int straight_steps = 31;

Value invert(const Draws& draws, Value p) {
  const Value chance_of_one = select(p > 0x1p-60, p / -log1p(-p), 1);
  const auto ratio = [&](Value k) { return p * ((k + 1) / (k + 2)); };
  return invert_count(draws, chance_of_one, ratio, straight_steps) + 1;
}

/// Kemp (1981): a geometric whose chance of success is (1 - p)^u, for a uniform u.
Value mix_geometric(const Draws& draws, Value p) {
  const Value success = exp_bounded(draws.unit(1, DType::f64) * log1p(-p));
  return geometric().sample(draws.operand(0).stored_as(DType::i64), std::array{success});
}

Value sample(Draws draws, Value p) {
  return choose(
      p <= most_inverted_p, [&] { return invert(draws, p); },
      [&] { return mix_geometric(draws, p); });
}

/// For a p near 1, where alone it matters.
Value median(std::span<const Value> p) { return 0.56 / sqrt(1 - p[0]); }

}  // namespace

FamilySpec logseries() {
  return {.name = "logseries",
          .params = {{.name = "p",
                      .domain = {.low = 0, .high = 1, .includes_low = true},
                      .example = 0.6,
                      .type = DType::f64}},
          .constraints = {median_fits({"p"}, median)},
          .outcome = Outcome::discrete,
          .support = "1, 2, 3, ...",
          .algorithm = "inversion up to p = 0.9, then a mixture of geometrics",
          .sample = sampler(sample),
          .stays_small = [](std::span<const Value> p) { return p[0] <= most_inverted_p; }};
}

}  // namespace randjit::families
