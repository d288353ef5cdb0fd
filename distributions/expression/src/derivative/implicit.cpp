#include "implicit.hpp"

#include <numbers>

#include "randjit/core/control.hpp"
#include "randjit/core/math.hpp"

namespace randjit::expression {
namespace {

constexpr f64 tolerance = 1e-13;
/// Series need about the square root of a shape in steps, and past these limits a normal law
/// serves.
constexpr f64 largest_gamma_shape = 1e4;
constexpr f64 largest_beta_shape = 1e5;
constexpr f64 most_steps = 4000;

/// A number and its derivative.
struct Dual {
  Value value;
  Value slope = constant(DType::f64, 0);
};
Dual operator+(const Dual& a, const Dual& b) { return {a.value + b.value, a.slope + b.slope}; }
Dual operator*(const Dual& a, const Dual& b) {
  return {a.value * b.value, fma(a.value, b.slope, a.slope * b.value)};
}
Dual inverse(const Dual& a) {
  const Value value = 1 / a.value;
  return {value, -a.slope * value * value};
}
Dual plus(const Dual& a, Value b) { return {a.value + b, a.slope}; }
Dual times(const Dual& a, Value b) { return {a.value * b, a.slope * b}; }

class DualVar {
 public:
  explicit DualVar(const Dual& first) : value_(first.value), slope_(first.slope) {}
  Dual get() const { return {value_, slope_}; }
  void set(const Dual& next) {
    value_ = next.value;
    slope_ = next.slope;
  }

 private:
  Var value_;
  Var slope_;
};

Dual one() { return {constant(DType::f64, 1)}; }

/// 1 / (1 + term(1) / (1 + term(2) / ...)), by Lentz's method.
Dual continued_fraction(FunctionRef<Dual(Value)> term) {
  DualVar above(one());
  DualVar below({constant(DType::f64, 0)});
  DualVar product(one());
  Var n(1.0);
  Var calm_steps(DType::u32, 0);
  // Even and odd terms may differ greatly in size.
  loop_while([&] { return calm_steps < 2 && n < most_steps; },
             [&] {
               const Dual next = term(n);
               below.set(inverse(plus(next * below.get(), 1)));
               above.set(plus(next * inverse(above.get()), 1));
               const Dual factor = above.get() * below.get();
               const Dual so_far = product.get() * factor;
               product.set(so_far);
               const Value moves = abs(factor.value - 1) > tolerance ||
                                   abs(factor.slope * so_far.value) > tolerance * abs(so_far.slope);
               calm_steps = select(moves, 0, calm_steps + 1);
               n = n + 1;
             });
  return inverse(product.get());
}

/// From the series of the lower incomplete gamma function.
Value lower_gamma_slope(Value alpha, Value x, Value log_x) {
  DualVar term(one());
  DualVar sum(one());
  Var n(1.0);
  loop_while([&] { return term.get().value > tolerance * sum.get().value && n < most_steps; },
             [&] {
               term.set(times(term.get() * inverse({alpha + n, one().value}), x));
               sum.set(sum.get() + term.get());
               n = n + 1;
             });
  return -fma(sum.get().value, log_x - digamma(alpha + 1), sum.get().slope) / alpha;
}

/// From Legendre's fraction for the upper one.
Value upper_gamma_slope(Value alpha, Value x, Value log_x) {
  const Dual minus_alpha{-alpha, -one().value};
  const auto denominator = [&](Value n) { return plus(minus_alpha, x + ((2 * n) + 1)); };
  const Dual fraction =
      inverse(denominator(0.0)) * continued_fraction([&](Value n) {
        return times(plus(minus_alpha, n), -n) * inverse(denominator(n - 1) * denominator(n));
      });
  return fma(fraction.value, log_x - digamma(alpha), fraction.slope);
}

/// For an x below the mean, where the fraction for the incomplete beta function converges.
Value lower_beta_slope(Value x, Value y, Value a, Value b, Value in_a) {
  const Dual first{a, cast<f64>(in_a)};
  const Dual second{b, cast<f64>(!in_a)};
  const Dual fraction = continued_fraction([&](Value n) {
    const Value m = floor(0.5 * n);
    const Dual odd = times(plus(first, m) * plus(first + second, m), -x);
    const Dual even = times(plus(second, -m), m * x);
    const Value is_odd = n != 2 * m;
    return Dual{select(is_odd, odd.value, even.value), select(is_odd, odd.slope, even.slope)} *
           inverse(plus(first, n - 1) * plus(first, n));
  });
  const Value own = log(select(in_a, x, y)) - digamma(select(in_a, a + 1, b));
  return -fma(fraction.value, own + digamma(a + b), fraction.slope) / a;
}

}  // namespace

Value digamma(Value x) {
  constexpr int shift = 10;
  const Value is_reflected = x < 0;
  const Value z = select(is_reflected, 1 - x, x);
  const Value inverse = 1 / (z + shift);
  const Value square = inverse * inverse;
  Value sum = log(z + shift) - (0.5 * inverse) -
              (square * horner(square, {1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132,
                                        -691.0 / 32760}));
  for (int n = shift; n-- > 0;) sum = sum - (1 / (z + n));
  return choose(
      is_reflected, [&] { return sum - (std::numbers::pi / tanpi(x)); }, [&] { return sum; });
}

Value log_gamma_slope(Value alpha, Value log_x) {
  const Value x = exp(log_x);
  const auto nearly_normal = [&] {
    const Value excess = (x - alpha) / alpha;
    return (horner(excess, {1.0, 1.0 / 2, -1.0 / 6, 1.0 / 12, -1.0 / 20}) + (1 / (6 * alpha))) / x;
  };
  return choose(alpha > largest_gamma_shape, nearly_normal, [&] {
    return choose(
        x < alpha + 1, [&] { return lower_gamma_slope(alpha, x, log_x); },
        [&] { return upper_gamma_slope(alpha, x, log_x); });
  });
}

Value logit_beta_slope(Value x, Value y, Value a, Value b, bool in_a) {
  const auto nearly_normal = [&] {
    const Value own = in_a ? a : b;
    const Value narrowing = log((x * b) / (y * a)) * ((in_a ? b : a) / (2 * (a + b)));
    return ((in_a ? 1 : -1) - narrowing) / own;
  };
  // Beside a far larger shape the fraction would cancel, and that one's gamma is as good as
  // constant.
  const auto nearly_gamma = [&] {
    const Value own = in_a ? a : b;
    const Value other = in_a ? b : a;
    const auto as_gamma = [&] { return log_gamma_slope(own, log(other * (in_a ? x / y : y / x))); };
    return (in_a ? 1 : -1) * choose(own < other, as_gamma, [&] { return 1 / own; });
  };
  const auto exact = [&] {
    const Value flips = x * (b + 1) > y * (a + 1);
    const Value slope = lower_beta_slope(select(flips, y, x), select(flips, x, y),
                                         select(flips, b, a), select(flips, a, b), flips ^ in_a);
    return select(flips, -slope, slope);
  };
  return choose(min(a, b) > largest_beta_shape, nearly_normal,
                [&] { return choose(max(a, b) > 1e7 * (min(a, b) + 1), nearly_gamma, exact); });
}

}  // namespace randjit::expression
