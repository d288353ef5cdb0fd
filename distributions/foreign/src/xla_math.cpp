#include "xla_math.hpp"

#include "randjit/core/control.hpp"
#include "randjit/core/math.hpp"

namespace randjit::detail {
namespace {

// Coefficients, from the highest power down. Those of erfinv are M. Giles's; those of the
// logarithms are Cephes's.
// clang-format off
constexpr std::array erfinv32_centre{2.81022636e-08, 3.43273939e-07, -3.5233877e-06,
    -4.39150654e-06, 0.00021858087, -0.00125372503, -0.00417768164, 0.246640727, 1.50140941};
constexpr std::array erfinv32_tail{-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844,
    0.00573950773, -0.0076224613, 0.00943887047, 1.00167406, 2.83297682};
constexpr std::array erfinv64_centre{-3.64441206401782e-21, -1.6850591381820166e-19,
    1.28584807152564e-18, 1.1157877678025181e-17, -1.333171662854621e-16, 2.0972767875968562e-17,
    6.637638134358324e-15, -4.054566272975207e-14, -8.151934197605472e-14, 2.6335093153082323e-12,
    -1.2975133253453532e-11, -5.415412054294628e-11, 1.0512122733215323e-09, -4.112633980346984e-09,
    -2.9070369957882005e-08, 4.2347877827932404e-07, -1.3654692000834679e-06,
    -1.3882523362786469e-05, 0.00018673420803405714, -0.000740702534166267, -0.006033670871430149,
    0.24015818242558962, 1.6536545626831027};
constexpr std::array erfinv64_tail{2.2137376921775787e-09, 9.075656193888539e-08,
    -2.7517406297064545e-07, 1.8239629214389228e-08, 1.5027403968909828e-06, -4.013867526981546e-06,
    2.9234449089955446e-06, 1.2475304481671779e-05, -4.7318229009055734e-05, 6.828485145957318e-05,
    2.4031110387097894e-05, -0.0003550375203628475, 0.0009532893797373805, -0.0016882755560235047,
    0.002491442096107851, -0.003751208507569241, 0.005370914553590064, 1.0052589676941592,
    3.0838856104922208};
constexpr std::array erfinv64_far{-2.7109920616438573e-11, -2.555641816996525e-10,
    1.5076572693500548e-09, -3.789465440126737e-09, 7.61570120807834e-09, -1.496002662714924e-08,
    2.914795345090108e-08, -6.771199775845234e-08, 2.2900482228026655e-07, -9.9298272942317e-07,
    4.526062597223154e-06, -1.968177810553167e-05, 7.599527703001776e-05, -0.00021503011930044477,
    -0.00013871931833623122, 1.0103004648645344, 4.849906401408584};
constexpr std::array log1p_above{4.52700008624452e-05, 0.49854102823193375, 6.578732594206104,
    29.911919328553072, 60.94966798098779, 57.11296359058554, 20.039553499201283};
constexpr std::array log1p_below{1.0, 15.062909083469192, 83.04756596796722, 221.76239823732857,
    309.09872225312057, 216.42788614495947, 60.11866049760384};
constexpr std::array log_high{0.070376836, -0.1151461, 0.116769984};
constexpr std::array log_middle{-0.12420141, 0.14249323, -0.16668057};
constexpr std::array log_low{0.20000714, -0.24999994, 0.3333333};
constexpr std::array erf_above{0.00022905065, 0.003408291, 0.050955694, 0.18520832, 1.1283791};
constexpr std::array erf_below{-1.1791603e-07, 2.3547966e-05, 0.0010179626, 0.01407047, 0.11098505,
    0.49746925, 1.0};
// clang-format on

Value polynomial(std::span<const f64> terms, Value x) {
  Value sum = constant(x.type(), terms[0]);
  for (const f64 term : terms.subspan(1)) sum = fma(sum, x, term);
  return sum;
}

/// For a positive, normal y.
Value log32(Value y) {
  // Splitting the bits at the pattern of sqrt(1/2) leaves a fraction in [sqrt(1/2), sqrt(2)).
  constexpr i32 root_half = std::bit_cast<i32>(0.70710677F);
  const Value above = bitcast<i32>(assume_number(y)) - root_half;
  const Value exponent = cast<f32>(above >> 23);
  const Value t = bitcast<f32>((above & 0x7FFFFF) + root_half) - 1;
  const Value square = t * t;
  const Value cube = square * t;
  const Value upper = fma(polynomial(log_high, t), cube, polynomial(log_middle, t));
  const Value rest = fma(fma(upper, cube, polynomial(log_low, t)), cube, exponent * -0.00021219444);
  return fma(exponent, 0.693359375, fma(square, -0.5, t) + rest);
}

/// erfinv(x) / x, given w = -log(1 - x^2).
Value erfinv_factor(Value w) {
  const bool wide = w.type() == DType::f64;
  Var factor(wide ? polynomial(erfinv64_centre, w - 3.125) : polynomial(erfinv32_centre, w - 2.5));
  when(w >= (wide ? 6.25 : 5), [&] {
    const Value root = sqrt(w);
    factor = wide ? select(w < 16, polynomial(erfinv64_tail, root - 3.25),
                           polynomial(erfinv64_far, root - 5))
                  : polynomial(erfinv32_tail, root - 3);
  });
  return factor;
}

Value widened(Value x) { return is_half(x.type()) ? cast<f32>(x) : x; }

}  // namespace

Value xla_log1p(Value narrow) {
  const Value x = widened(narrow);
  const Value square = x * x;
  const Value ratio = polynomial(log1p_above, x) / polynomial(log1p_below, x);
  const Value near_zero = x + fma(square, -0.5, (x * square) * ratio);
  const Value far = x.type() == DType::f64 ? log_positive(1 + x) : log32(1 + x);
  return cast(narrow.type(), select(x <= -0.41421356237309503, far, near_zero));
}

Value xla_erfinv(Value narrow) {
  const Value x = widened(narrow);
  return cast(narrow.type(), x * erfinv_factor(-xla_log1p(-(x * x))));
}

Value xla_erf(Value narrow) {
  const Value x = widened(narrow);
  if (x.type() == DType::f64) return erf(x);
  const Value square = x * x;
  const Value ratio = (x * polynomial(erf_above, square)) / polynomial(erf_below, square);
  return cast(narrow.type(), select(abs(x) >= 3.7439213, copysign(1, x), ratio));
}

}  // namespace randjit::detail
