#include "families.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/math.hpp"
#include "standard_gamma.hpp"
#include "weights.hpp"

// Gamma variates over their sum. Below alpha = 1 a variate is base * exp(-depth / unit), where
// `unit` is the largest alpha or 1 if that is less. So one depth is always finite, and variates
// are formed only relative to the least depth, however far they would underflow.

namespace randjit::families {
namespace {

enum Entry : u8 { unit_entry, least_alpha_entry, first_alpha_entry };

void fill_table(const TableSource& source, std::span<u64> table) {
  const auto [least, largest] = std::ranges::minmax(source.numbers);
  table[unit_entry] = std::bit_cast<u64>(std::min(largest, 1.0));
  table[least_alpha_entry] = std::bit_cast<u64>(least);
  std::ranges::transform(source.numbers, &table[first_alpha_entry],
                         [](f64 alpha) { return std::bit_cast<u64>(alpha); });
  if (Scalar(largest).bits_as(source.stored) == 0 || largest == 0) {
    detail::reject("is all zeros in {}; at least one must be positive", name_of(source.stored));
  }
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

/// The last few values that were pushed. A kernel has no arrays, so they all move at each step.
class Stack {
 public:
  static constexpr u32 depth = 8;

  explicit Stack(DType type) {
    while (slots_.size() < depth) slots_.emplace_back(type, 0);
  }

  void push(Value value) {
    for (u32 n = depth - 1; n > 0; --n) slots_[n] = slots_[n - 1].get();
    slots_[0] = value;
  }

  Value pop() {
    const Value top = slots_[0];
    for (u32 n = 1; n < depth; ++n) slots_[n - 1] = slots_[n].get();
    return top;
  }

 private:
  std::vector<Var> slots_;
};

/// One pass adds the variates up. Another goes back through them to store their shares, and must
/// make again those that the stack has lost.
void sample(const Draws& draws, Event& event) {
  const auto entry = [&](Value index) { return event.table(index.as(DType::u32)); };
  const Value unit = entry(+unit_entry);
  const Value any_small = entry(+least_alpha_entry) < 1;
  const Value length = cast<u32>(event.length());
  RunningSum sum(draws.real(), unit);
  Stack bases(draws.real());
  repeat(constant(DType::u32, 2), [&](Value pass) {
    const Value adds = pass == 0;
    repeat(length, [&](Value step) {
      const Value n = select(adds, step, (length - 1) - step);
      const Value alpha = entry(n + +first_alpha_entry);
      const Value is_kept = !adds && step < Stack::depth;
      Var base(draws.real(), 0);
      when(is_kept, [&] { base = bases.pop(); });
      when(adds || (cast<u64>(n) >= event.begin() && cast<u64>(n) < event.end()), [&] {
        when(!is_kept, [&] { base = raised_gamma(draws.iteration(n, 0), alpha); });
        Var depth(draws.real(), 0);
        Var ratio(draws.real(), 1);
        when(any_small, [&] {
          depth = select(alpha < 1, draws.iteration(n, 1).exponential(0) * (unit / abs(alpha)), 0);
          ratio = sum.ratio(depth);
        });
        when(
            adds,
            [&] {
              sum.add(base, depth, ratio);
              bases.push(base);
            },
            [&] { event.put(n, sum.share(base, ratio)); });
      });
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
