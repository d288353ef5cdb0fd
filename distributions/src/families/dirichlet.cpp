#include "families.hpp"
#include "randjit/core/math.hpp"
#include "standard_gamma.hpp"
#include "weights.hpp"

// Gamma variates over their sum. Below alpha = 1 a variate is base * exp(-depth / unit), where
// `unit` is the largest alpha or 1 if that is less. So one depth is always finite, and variates
// are formed only relative to the least depth, however far they would underflow.

namespace randjit::families {
namespace {

enum Entry : u8 { unit_entry, least_alpha_entry, first_alpha_entry };

bool fill_table(const TableSource& source, std::span<u64> table) {
  const auto [least, largest] = std::ranges::minmax(source.numbers);
  table[unit_entry] = std::bit_cast<u64>(std::min(largest, 1.0));
  table[least_alpha_entry] = std::bit_cast<u64>(least);
  std::ranges::transform(source.numbers, &table[first_alpha_entry],
                         [](f64 alpha) { return std::bit_cast<u64>(alpha); });
  return source.stored == DType::f32 ? static_cast<f32>(largest) > 0 : largest > 0;
}

/// A sum of variates, relative to the least depth among them.
class RunningSum {
 public:
  RunningSum(DType type, Value unit) : unit_(unit), least_depth_(type, 1e30) {}

  /// The ratio of the variate's scale to the sum's or the other way round, whichever is at most 1.
  Value ratio(Value depth) const { return exp(-abs(depth - least_depth_) / unit_); }

  void add(Value base, Value depth, Value ratio) {
    const Value deeper = depth >= least_depth_;
    total_ = fma(total_, cast<f64>(select(deeper, 1, ratio)),
                 cast<f64>(base * select(deeper, ratio, 1)));
    least_depth_ = min(depth, least_depth_);
  }

  Value share(Value base, Value ratio) const {
    return min((base * ratio) / cast(base.type(), total_), 1);
  }

 private:
  Value unit_;
  Var least_depth_;
  Var total_{0.0};
};

/// A kernel has nowhere to keep a draw, so it makes the variates once to add them up and again to
/// store them.
void sample(const Draws& draws, Event& event) {
  const auto entry = [&](Value index) { return event.table(index.as(DType::u32)); };
  const Value unit = entry(+unit_entry);
  const Value any_small = entry(+least_alpha_entry) < 1;
  RunningSum sum(draws.real(), unit);
  repeat(constant(DType::u32, 2), [&](Value pass) {
    const Value first = cast<u32>(select(pass == 0, 0, event.begin()));
    const Value end = cast<u32>(select(pass == 0, event.length(), event.end()));
    repeat(end - first, [&](Value step) {
      const Value n = first + step;
      const Value alpha = entry(n + +first_alpha_entry);
      const Value base = raised_gamma(draws.iteration(n, 0), alpha);
      Var depth(draws.real(), 0);
      Var ratio(draws.real(), 1);
      when(any_small, [&] {
        depth = select(alpha < 1, draws.iteration(n, 1).exponential(0) * (unit / abs(alpha)), 0);
        ratio = sum.ratio(depth);
      });
      when(
          pass == 0, [&] { sum.add(base, depth, ratio); },
          [&] { event.put(n, sum.share(base, ratio)); });
    });
  });
}

}  // namespace

FamilySpec dirichlet() {
  Param alpha = weights_param("alpha", {2, 0.5, 1, 4, 2.5});
  alpha.domain.high = 1e28;
  return {.name = "dirichlet",
          .params = {alpha},
          .support = "shares along the last axis that add up to 1",
          .algorithm = "gamma variates over their sum, scaled so that they cannot underflow",
          .event = std::make_shared<EventSpec>(EventSpec{
              .span = Span::whole,
              .example_length = 5,
              .table = {.size = [](std::size_t length) { return first_alpha_entry + length; },
                        .fill = fill_table},
              .sample = sample})};
}

}  // namespace randjit::families
