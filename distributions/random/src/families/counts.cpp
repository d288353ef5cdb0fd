#include "counts.hpp"

#include "randjit/core/detail/bare_math.hpp"
#include "randjit/core/math.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::families {
namespace {

struct Found {
  /// u32.
  Value bounds_below;
  Value tied;
};

/// A binary search of ascending f32 bounds for an x of at most 1, with selects in place of loads.
Found search(Line bounds, Value x) {
  bounds.resize(std::bit_ceil(bounds.size() + 1), constant(DType::f32, 2));
  Found found{constant(DType::u32, 0), false};
  Line turns;
  for (std::size_t half = bounds.size() / 2; half > 0; half /= 2) {
    Line pivots;
    for (std::size_t n = half - 1; n < bounds.size(); n += 2 * half) pivots.push_back(bounds[n]);
    for (std::size_t level = turns.size(); level-- > 0;) {
      for (std::size_t n = 0; n < std::size_t{1} << level; ++n) {
        pivots[n] = select(turns[level], pivots[(2 * n) + 1], pivots[2 * n]);
      }
    }
    turns.push_back(x > pivots[0]);
    found = {found.bounds_below | select(turns.back(), constant(DType::u32, half), 0),
             found.tied || x == pivots[0]};
  }
  return found;
}

/// Inversion one step at a time. It stops where the terms no longer move the rounded sum, which may
/// never pass u.
Value invert_stepwise(Value u, Value probability_of_zero, FunctionRef<Value(Value)> ratio) {
  Var k(0.0);
  Var term(probability_of_zero * ratio(constant(DType::f64, 0)));
  Var sum(probability_of_zero);
  loop_while([&] { return u >= sum && term > 0x1p-56 && k < 1000; },
             [&] {
               sum = sum + term;
               k = k + 1;
               term = term * ratio(k);
             });
  return small_integer(k);
}

/// The logarithm of the law's height over `level`, which is the coin times the hat's. With z =
/// count + 1, a Poisson probability is exp(z log1pmx((mean - z) / z) - stirling_tail(z)) sqrt(z / 2
/// pi) / mean, in which nothing large cancels.
Value log_margin(std::span<const Cell> cells, Value offset, Value excess, Value level) {
  const DType type = level.type();
  std::optional<Value> exponent;
  Value square = level * level;
  Value possible = true;
  for (const Cell& cell : cells) {
    const Value base = cast(type, cell.at_floor + 1);
    const Value z = cell.rises ? base + offset : base - offset;
    const Value gap = cell.rises ? -1 - excess : excess - 1;
    const Value inverse = 1 / z;
    // In f32 the tail need only be within 5e-5, and is at whole z.
    const Value tail = type == DType::f32 ? inverse * fma(inverse * inverse, -0.002272, 1.0 / 12)
                                          : stirling_tail(z);
    const Value term = fma(z, detail::bare_log1pmx(gap * inverse), -tail);
    exponent = exponent ? *exponent + term : term;
    square = square * (cast(type, cell.mean) * inverse);
    possible = possible && z >= 1;
  }
  return select(possible, fma(log_positive(square), -0.5, *exponent), -1);
}

/// Hörmann's transformed rejection (1993): a uniform u in (-1/2, 1/2), at distance `edge` from the
/// nearer end, proposes floor(mean + shift(u, edge)). The constants are fitted to bound all three
/// laws; the published ones fall short of the Poisson law by up to 0.6%.
class CountHat {
 public:
  explicit CountHat(Value deviation)
      : slope_(fma(deviation, 2.53, 0.931)),
        bend_(fma(slope_, 0.02483, -0.04)),
        area_(fma(deviation, 2.82, 1.46)) {}

  Value shift(Value u, Value edge) const { return fma(((2 * bend_) / edge) + slope_, u, 0.45); }

  /// On a scale where the law's peak is about 1.
  Value height(Value edge) const {
    const DType type = edge.type();
    const Value square = edge * edge;
    return square / fma(square, cast(type, slope_ / area_), cast(type, bend_ / area_));
  }

 private:
  Value slope_;
  Value bend_;
  Value area_;
};

}  // namespace

Value invert_count(const Draws& draws, Value probability_of_zero, FunctionRef<Value(Value)> ratio,
                   int straight_steps) {
  const Value u = draws.open_unit(0, DType::f64);
  Value term = probability_of_zero;
  Value sum = term;
  Line bounds{cast<f32>(sum)};
  for (int k = 0; k + 1 < straight_steps; ++k) {
    term = term * ratio(constant(DType::f64, k));
    sum = sum + term;
    bounds.push_back(cast<f32>(sum));
  }
  // Rounding keeps the order of u and a sum unless it makes them equal.
  const auto [count, tied] = search(bounds, cast<f32>(u));
  return draws.seldom(tied || count == straight_steps, cast<i64>(count),
                      [&] { return invert_stepwise(u, probability_of_zero, ratio); });
}

Value reject_count(const Draws& draws, std::span<const Cell> cells, Value deviation) {
  const CountHat hat(deviation);
  const Value whole = cells[0].at_floor;
  const Value fraction = cells[0].mean - whole;
  const Value base = large_integer(whole);
  return draws.until_accepted([&](Draws attempt) {
    const Value u = attempt.open_unit(0, DType::f64) - 0.5;
    const Value edge = 0.5 - abs(u);
    const Value offset = floor(hat.shift(u, edge) + fraction);
    const Value word = attempt.bits(1, DType::u32);
    const Value accepted = is_positive(attempt, [&](DType type) {
      const Value steps = cast(type, offset);
      return log_margin(cells, steps, steps - cast(type, fraction),
                        coin_from(word, type) * hat.height(cast(type, edge)));
    });
    // Beyond this edge the offset is over 2,000 deviations, and f32 would underflow.
    return Candidate{base + small_integer(offset), accepted && cast<f32>(edge) > 0x1p-16};
  });
}

Value is_positive(const Draws& draws, FunctionRef<Value(DType)> margin) {
  const Value rough = margin(DType::f32);
  return draws.seldom(abs(rough) < 0x1p-11, rough > 0, [&] { return margin(DType::f64) > 0; });
}

Value coin_from(Value word, DType type) {
  return fma(cast(type, cast<i32>(word >> 1)), 0x1p-31, 0x1p-32);
}

Value small_integer(Value whole) {
  const Value shift = constant(DType::f64, 0x1.8p52);
  return bitcast<i64>(assume_number(whole + shift)) - bitcast<i64>(shift);
}

Value large_integer(Value whole) {
  const Value high = floor(whole * 0x1p-32);
  return (small_integer(high) << 32) + small_integer(fma(high, -0x1p32, whole));
}

Constraint dtype_counts_to(const std::string& total) {
  return {{total},
          "the dtype must hold every number from 0 to " + total,
          [](std::span<const Value> count, DType dtype) {
            return cast<u64>(count[0]) <= largest_whole(dtype);
          }};
}

Param count_param(std::string name, f64 most) {
  return between(std::move(name), 0, most).as(DType::i64);
}

}  // namespace randjit::families
