// What expressions compute. Expected values come from plain calls under the documented site keys,
// from host arithmetic, and from closed forms.

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "randjit/backends/devices.hpp"
#include "randjit/distributions/detail/derive.hpp"
#include "randjit/distributions/expression.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit::test {
namespace {

using Params = std::vector<NamedParam>;
using Values = std::vector<f64>;

constexpr Key key{42, 7};
constexpr i64 few = 203;
constexpr i64 many = 1 << 20;

Client cpu() { return open_device("cpu"); }
Client reference() { return open_device("reference"); }

Key site(u64 number) {
  return number == 0
             ? key
             : Key::from_words(detail::child_key<u32>(key.words(), detail::Tag::site, number));
}

Values at_site(u64 number, const Distribution& distribution, DType dtype = DType::f32) {
  return sample_values(reference(), site(number), distribution, dtype, few);
}

Values of(std::string_view text, const Params& params = {}, DType dtype = DType::f32,
          i64 count = few) {
  return sample_values(count > few ? cpu() : reference(), key, parse_distribution(text, params),
                       dtype, count);
}

Values each(FunctionRef<f64(std::size_t)> value) {
  Values values(few);
  for (std::size_t n = 0; n < values.size(); ++n) values[n] = value(n);
  return values;
}

/// Whether the share of values that pass `test` is within five standard errors of `expected`.
testing::AssertionResult has_share(const Values& values, FunctionRef<bool(f64)> test,
                                   f64 expected) {
  const auto count = static_cast<f64>(values.size());
  const f64 share = static_cast<f64>(std::ranges::count_if(values, test)) / count;
  if (std::abs(share - expected) <= 5 * std::sqrt(expected * (1 - expected) / count)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the share is " << share << ", not " << expected;
}

void expect_cdf(const Values& values, std::initializer_list<std::pair<f64, f64>> points) {
  for (const auto& point : points) {
    EXPECT_TRUE(has_share(
        values, [&](f64 x) { return x <= point.first; }, point.second))
        << "at " << point.first;
  }
}

TEST(Expression, ALoneCallIsTheFamilyItself) {
  const Params sigma{{"sigma", Scalar(3)}};
  const Params std_only{{"std", Scalar(3)}};
  for (const Distribution& parsed :
       {parse_distribution("normal(-0.5, 3)"), parse_distribution(" Normal(STD=3, mean=-1/2,)\n"),
        parse_distribution("normal(-0.5, sigma)", sigma),
        parse_distribution("normal(-.5)", std_only)}) {
    EXPECT_EQ(parsed.family().id(), family("normal").id());
    EXPECT_EQ(std::get<Scalar>(parsed.params()[0]).real(), -0.5);
    EXPECT_EQ(std::get<Scalar>(parsed.params()[1]).real(), 3);
  }
  const Distribution listed = parse_distribution("normal([[1], [2]], 0)");
  EXPECT_EQ(sample_bits(reference(), key, listed, DType::f32, {2, 1}),
            (std::vector<u64>{0x3f800000, 0x40000000}));
}

std::string example_call(const Family& family) {
  std::string text = family.name() + "(";
  for (const Param& param : family.spec().params) text += param.example.to_string() + ",";
  return text + ")";
}

TEST(Expression, EveryScalarFamilyGivesItsOwnBitsInside) {
  for (const Family& each : registered_families()) {
    if (each.spec().event) continue;
    const std::string text = example_call(each);
    const DType dtype = each.default_dtype();
    EXPECT_EQ(of("where(true, " + text + ", false)", {}, dtype), at_site(0, each.example(), dtype))
        << text;
  }
}

TEST(Expression, EveryScalarFamilyCanBeProposed) {
  for (const Family& each : registered_families()) {
    if (each.spec().event) continue;
    const std::string text = "propose(x=" + example_call(each) + ", accept=x > 0, result=x > 0)";
    EXPECT_EQ(of(text, {}, DType::i8, 16), Values(16, 1)) << text;
  }
}

TEST(Expression, OperatorsFollowPython) {
  // The right-hand sides are what Python prints for a = 7 and b = -2.
  const std::pair<std::string, f64> cases[]{
      {"-a ** 2 + b", -51},
      {"b ** 3 ** 2 + a", -505},
      {"2 ** b * a", 1.75},
      {"a - b - 1", 8},
      {"a / b / 2", -1.75},
      {"a // b", -4},
      {"a % b", -1},
      {"-a % -b", 1},
      {"b < 0 < a", 1},
      {"b < a < 0", 0},
      {"not a == b", 1},
      {"a > 0 or b > 0 and a < 0", 1},
      {"a if b > 0 else -a", -7},
      {"1 if a < 0 else 2 if b < 0 else 3", 2},
      {"int(a) // int(b)", -4},
      {"int(a) % int(b)", -1},
      {"int(a) | 8 ^ int(b) & 12", 7},
      {"1 + int(a) << 2 + int(b) + 1", 16},
      {"~int(a) >> -int(b)", -2},
      {"min(a, b) * max(a, b)", -14},
      {"round(a / b) + abs(b)", -2},
      {"c = a + b; c = c * c\n\n c + 1_0 + 0x10 # note", 51},
  };
  for (const auto& [text, expected] : cases) {
    const bool has_b = text.find('b') != std::string::npos;
    Params params{{"a", Scalar(7)}, {"b", Scalar(-2)}};
    params.resize(has_b ? 2 : 1);
    EXPECT_EQ(of(text, params, DType::f64, 1)[0], expected) << text;
  }
  EXPECT_EQ(parse_number("2**63 - 1").bits(), max_bits(DType::i64));
  EXPECT_EQ(parse_number("18446744073709551615").bits(), max_bits(DType::u64));
  EXPECT_EQ(parse_number("10**18 * 100").real(), 1e20);
}

class Remainders : public DeviceTest {};
RANDJIT_ON_EVERY_DEVICE(Remainders);

template <class Real>
void expect_pythons_remainders(const Client& client, std::string_view text) {
  using Limits = std::numeric_limits<Real>;
  std::vector<Real> xs;
  std::vector<Real> ys;
  const std::vector<Real> sizes{
      Limits::denorm_min(), 1e-30F, 0.1F, 3, 7.5, 1e7, 5.3e7, 1e10, 1e17F, 1e30F, Limits::max(),
      Limits::infinity()};
  for (std::size_t n = 0; n < 4 * sizes.size() * sizes.size(); ++n) {
    xs.push_back(sizes[n / 4 % sizes.size()] * (n % 2 == 0 ? 1 : -1));
    ys.push_back(sizes[n / 4 / sizes.size()] * (n % 4 < 2 ? 1 : -1));
  }
  const Handle x = client.create_from(xs);
  const Handle y = client.create_from(ys);
  const Dims shape{std::ssize(xs)};
  const Params params{{"x", TensorRef(x, dtype_of<Real>(), shape)},
                      {"y", TensorRef(y, dtype_of<Real>(), shape)}};
  const Values got =
      sample_values(client, key, parse_distribution(text, params), dtype_of<Real>(), shape[0]);
  for (std::size_t n = 0; n < xs.size(); ++n) {
    Real want = std::fmod(xs[n], ys[n]);
    if (want != 0 && (want < 0) != (ys[n] < 0)) want += ys[n];
    EXPECT_TRUE(std::isnan(want) ? std::isnan(got[n]) : got[n] == want)
        << xs[n] << " % " << ys[n] << " is " << got[n] << ", not " << want;
  }
}

TEST_P(Remainders, OfRealsAreExactHoweverLargeTheQuotient) {
  expect_pythons_remainders<f32>(client(), "f32(x) % f32(y)");
  expect_pythons_remainders<f64>(client(), "x % y");
}

TEST(Expression, ALongRemainderIsTheSameFromLiteralsNumbersAndInsideAProposal) {
  EXPECT_EQ(of("1e22 % 7", {}, DType::f64, 1)[0], 4);
  EXPECT_EQ(of("x % 7", {{"x", Scalar(1e22)}}, DType::f64, many).back(), 4);
  EXPECT_EQ(of("x // -inf", {{"x", Scalar(5)}}, DType::f64, 1)[0], -1);
  const Values digits =
      of("propose(x=floor(uniform() * 2**60) % 7, accept=x > 4)", {}, DType::f32, many);
  EXPECT_TRUE(has_share(digits, [](f64 x) { return x == 5 || x == 6; }, 1));
}

TEST(Expression, FunctionsAreTheOnesNamed) {
  constexpr f64 x = 0.375;
  constexpr f64 pi = std::numbers::pi;
  const std::pair<std::string, f64> cases[]{
      {"sqrt(x)", std::sqrt(x)},
      {"log(x)", std::log(x)},
      {"log2(x)", std::log2(x)},
      {"log1p(x)", std::log1p(x)},
      {"exp(x)", std::exp(x)},
      {"exp2(x)", std::exp2(x)},
      {"expm1(x)", std::expm1(x)},
      {"tanh(x)", std::tanh(x)},
      {"sin(x)", std::sin(x)},
      {"cos(x)", std::cos(x)},
      {"tan(x)", std::tan(x)},
      {"sinpi(x)", std::sin(pi * x)},
      {"cospi(x)", std::cos(pi * x)},
      {"tanpi(x)", std::tan(pi * x)},
      {"atan(x)", std::atan(x)},
      {"erf(x)", std::erf(x)},
      {"erfc(x)", std::erfc(x)},
      {"erf(erfinv(x))", x},
      {"erfc(erfcinv(x))", x},
      {"lgamma(x)", std::lgamma(x)},
      {"pow(x, 3)", x * x * x},
      {"atan2(x=2, y=x)", std::atan2(x, 2)},
      {"fma(x, 2, 1)", 1.75},
      {"sigmoid(-x)", 1 / (1 + std::exp(x))},
      {"copysign(2, -x)", -2},
      {"floor(-x) + 2 * ceil(x) + trunc(-x) + 4 * sign(-x)", -3},
      {"square(x)", x * x},
      {"isnan(min(nan, x)) + isnan(max(x, nan)) + isfinite(x / 0)", 2},
      {"u8(x * 1000) + i8(int(-x * 1000)) + bf16(1 + x / 256)", 128},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_NEAR(of(text, {{"x", Scalar(x)}}, DType::f64, 1)[0], expected, 1e-14) << text;
  }
}

TEST(Expression, DrawsAreNumberedInPostOrderOfSignatures) {
  const Values normal = at_site(0, family("normal")(0, 0.3));
  EXPECT_EQ(of("clamp(normal(0, sigma), -2 * sigma, 2 * sigma)", {{"sigma", Scalar(0.3)}}),
            each([&](auto n) { return std::clamp<f64>(normal[n], -0.6F, 0.6F); }));

  const Values mask = at_site(0, family("bernoulli")(0.1));
  const Values outliers = at_site(1, family("normal")(5, 2));
  const Values bulk = at_site(2, family("laplace")(0, 1));
  const Values mixed = each([&](auto n) { return mask[n] != 0 ? outliers[n] : bulk[n]; });
  EXPECT_EQ(of("where(bernoulli(0.1), normal(5, 2), laplace(0, 1))"), mixed);
  EXPECT_EQ(of("where(y=laplace(), x=normal(5, 2), condition=bernoulli(0.1))"), mixed);
  EXPECT_EQ(of("normal(5, 2) if bernoulli(0.1) else laplace()"), mixed);

  Values rates = at_site(0, family("gamma")(3, 2));
  EXPECT_EQ(
      of("poisson(gamma(r, scale=theta))", {{"r", Scalar(3)}, {"theta", Scalar(2)}}, DType::i64),
      at_site(1, family("poisson")(TensorRef::of(rates)), DType::i64));

  EXPECT_EQ(of("unused = uniform(); normal(5, 2)"), outliers);
  EXPECT_EQ(of("z = normal(); z - z"), Values(few, 0));
}

TEST(Expression, NumbersAloneAreComputedInF64) {
  std::vector<f32> x(few, 1.7F);
  const Values kept = at_site(0, family("bernoulli")(1 - 0.1));
  EXPECT_EQ(of("x * bernoulli(1 - p) / (1 - p)", {{"x", TensorRef::of(x)}, {"p", Scalar(0.1)}}),
            each([&](auto n) { return kept[n] != 0 ? 1.7F / static_cast<f32>(1 - 0.1) : 0; }));
  const Values normal = at_site(0, family("normal")());
  EXPECT_EQ(of("normal() * ((a + 1e-9) - a)", {{"a", Scalar(1)}}), each([&](auto n) {
              return static_cast<f32>(normal[n]) * static_cast<f32>((1 + 1e-9) - 1);
            }));
  EXPECT_EQ(of("n + bernoulli(1)", {{"n", Scalar(1 << 30)}}, DType::i64)[0], (1 << 30) + 1);
  const Params big{{"n", Scalar(max_bits(DType::i64))}};
  EXPECT_EQ(of("integers(2**63 - 2, n) - (2**63 - 7)", big, DType::i64)[0], 5);
}

TEST(Expression, TheDefaultDtypeFollowsTheResult) {
  const std::pair<std::string, DType> cases[]{
      {"normal() * 2", DType::f32},       {"poisson(2) + 1", DType::i64},
      {"poisson(2) / 2", DType::f32},     {"normal() > 0", DType::boolean},
      {"u8(uniform() * 256)", DType::u8}, {"f64(normal())", DType::f64},
      {"x = 1; bits()", DType::u32},      {"stochastic_round(normal(), f16)", DType::f16},
  };
  for (const auto& [text, dtype] : cases) {
    EXPECT_EQ(parse_distribution(text).family().default_dtype(), dtype) << text;
  }
}

TEST(Expression, AStoredDrawStaysInsideItsSupport) {
  for (const f64 x : of("where(bernoulli(), uniform(100, 101), 100)", {}, DType::bf16))
    EXPECT_LT(x, 101);
}

TEST(Expression, InvalidElementsSurviveComparisonsButNotUnchosenSides) {
  Values rate{1, -1};
  const Params params{{"r", TensorRef::of(rate)}};
  for (const auto* text :
       {"where(exponential(r) > 0, 1, 2)", "0 * poisson(r) + 1", "bernoulli(r) + 0", "int(sqrt(r))",
        "2 // int(r + 1)", "propose(x=bernoulli(r), accept=x)"}) {
    EXPECT_REJECTS(of(text, params, DType::i32, 2), "element 1") << text;
  }
  EXPECT_EQ(of("where(r > 0, normal(1, r - 1), 2)", params, DType::f32, 2), (Values{1, 2}));
}

TEST(Expression, NamedFamiliesAreWrittenOut) {
  const std::vector<Definition> families{
      {"half", {"scale=2"}, {"scale > 0"}, "abs(normal(0, scale))"},
      {"gap", {"a", "b"}, {}, "half(a) - half(b)"}};
  const auto values = [&](std::string_view text, const Params& params, i64 count = few) {
    return sample_values(reference(), key, parse_distribution(text, params, families), DType::f32,
                         count);
  };
  EXPECT_EQ(values("Half", {}), of("abs(normal(0, 2))"));
  EXPECT_EQ(values("gap", {{"b", Scalar(3)}, {"a", Scalar(1)}}),
            of("abs(normal(0, 1)) - abs(normal(0, 3))"));
  Values scales{0, 1};
  EXPECT_REJECTS(values("half(s)", {{"s", TensorRef::of(scales)}}, 2), "scale > 0", "scale is 0",
                 "element 0");
}

TEST(Expression, CompoundLawsMatchClosedForms) {
  const Values weibull = of("scale * (-log1p(-uniform())) ** (1 / k)",
                            {{"scale", Scalar(2)}, {"k", Scalar(1.5)}}, DType::f32, many);
  expect_cdf(weibull, {{0.5, 1 - std::exp(-0.125)}, {2, 1 - std::exp(-1)}, {8, 1 - std::exp(-8)}});
  expect_cdf(of("mixture([1, 0, 2, 5], [uniform(), 1.5, uniform(2, 3), 4])", {}, DType::f32, many),
             {{0.5, 1.0 / 16}, {1.9, 1.0 / 8}, {2.5, 2.0 / 8}, {3.9, 3.0 / 8}, {4, 1}});
  // The semicircle law, whose CDF is 1/2 + (x sqrt(1 - x^2) + asin x) / pi.
  expect_cdf(
      of("propose(x=uniform(-1, 1), y=uniform(), accept=x*x + y*y < 1)", {}, DType::f32, many),
      {{-0.9, 0.0186930}, {0, 0.5}, {0.5, 0.8044989}, {1, 1}});
  // Rejection samplers within: gamma(1) has no memory, so its excess is exponential.
  expect_cdf(of("propose(g=gamma(1), accept=g > 1, result=g - 1)", {}, DType::f32, many),
             {{0, 0}, {1, 1 - std::exp(-1)}, {3, 1 - std::exp(-3)}});
}

TEST(Expression, AProposalGivesUpAtItsCap) {
  // About one element in eight needs a fourth attempt.
  const auto capped = [](int attempts, i64 position) {
    const std::string text =
        fmt::format("propose(u=uniform(), accept=u < 0.5, max_attempts={})", attempts);
    return sample_values(reference(), key, parse_distribution(text), DType::f32, 1,
                         {.window = Window{{many}, {position}}});
  };
  Values gave_up(4000);
  for (i64 n = 0; n < std::ssize(gave_up); ++n) {
    gave_up[n] =
        fails_with([&] { EXPECT_EQ(capped(3, n), capped(100, n)); }, {"max_attempts is 3"}) ? 1 : 0;
  }
  EXPECT_TRUE(has_share(gave_up, [](f64 x) { return x == 1; }, 0.125));
  EXPECT_REJECTS(of("propose(n=poisson(1), accept=n < 0, max_attempts=2)", {}, DType::i16, 1),
                 "max_attempts is 2");
}

TEST(Expression, DataIsFollowed) {
  expect_cdf(of("histogram([-1, 0, 1, 5], [1, 0, 3])", {}, DType::f32, many),
             {{-1.001, 0}, {-0.5, 0.125}, {0.999, 0.25}, {3, 0.625}, {4.9999999, 1}});
  expect_cdf(of("quantiles([0, 1, 1, 3], [0, 0.25, 0.5, 1])", {}, DType::f64, many),
             {{0.5, 0.125}, {0.999999, 0.25}, {1, 0.5}, {2, 0.75}, {3, 1}});
  Values squares;
  for (int n = 0; n <= 100; ++n) squares.push_back(n * n);
  const Params params{{"values", TensorRef::of(squares)}};
  expect_cdf(of("quantiles", params, DType::f32, many), {{1, 0.01}, {900, 0.3}, {9801, 0.99}});
  std::ranges::fill(squares, 5);
  EXPECT_EQ(of("quantiles", params), Values(few, 5));
}

TEST(Expression, StochasticRoundingIsUnbiased) {
  struct Case {
    DType dtype;
    f64 x, down, up;
  };
  for (const Case& c :
       {Case{DType::bf16, 1 + 0x1p-9, 1, 1 + 0x1p-7},
        Case{DType::bf16, -0x1.8p-133, -0x1p-133, -0x1p-132},
        Case{DType::f16, -2 + 0x1p-13, -2 + 0x1p-10, -2}, Case{DType::f16, 0x1.3p-26, 0, 0x1p-24},
        Case{DType::f16, 65480, 65472, 65504}}) {
    const Values values = of("stochastic_round(x)", {{"x", Scalar(c.x)}}, c.dtype, many);
    EXPECT_TRUE(
        has_share(values, [&](f64 x) { return x == c.up; }, (c.x - c.down) / (c.up - c.down)));
    EXPECT_TRUE(has_share(values, [&](f64 x) { return x == c.up || x == c.down; }, 1)) << c.x;
  }
  std::vector<f32> kept{1.5F, -0.0F, INFINITY, -INFINITY, std::bit_cast<f32>(0xffffffff)};
  const Distribution rounded =
      parse_distribution("stochastic_round(x)", Params{{"x", TensorRef::of(kept)}});
  EXPECT_EQ(sample_bits(cpu(), key, rounded, DType::bf16, {5}),
            (std::vector<u64>{0x3fc0, 0x8000, 0x7f80, 0xff80, 0x7fc0}));
  EXPECT_EQ(sample_bits(cpu(), key, rounded, DType::f16, {5}),
            (std::vector<u64>{0x3e00, 0x8000, 0x7c00, 0xfc00, 0x7e00}));
}

class ExpressionOnDevice : public DeviceTest {};

TEST_P(ExpressionOnDevice, InPlaceWindowsOfTensorsGiveTheScalarBits) {
  constexpr i64 skipped = 37;
  for (const auto* text :
       {"x * bernoulli(1 - 0.1) / 0.9", "x + propose(z=normal(0, x / 3), accept=z > 0)",
        "stochastic_round(mixture([x, 1], [histogram([0, 1, 3], [1, 2]), x]), f16)"}) {
    const Distribution scalar = parse_distribution(text, Params{{"x", Scalar(1.25)}});
    const auto whole = sample_bits(reference(), key, scalar, DType::f32, {few});
    const Handle memory = client().create_from(std::vector<f32>(few - skipped, 1.25F));
    const TensorRef x(memory, DType::f32, {few - skipped});
    fill(client(), key, parse_distribution(text, Params{{"x", x}}), x,
         {.window = Window{{few}, {skipped}}});
    EXPECT_EQ(read_bits(client(), memory, DType::f32),
              std::vector(whole.begin() + skipped, whole.end()))
        << text;
  }
}

RANDJIT_ON_EVERY_DEVICE(ExpressionOnDevice);

}  // namespace
}  // namespace randjit::test
