#include "randjit/core/math.hpp"

#include <cmath>
#include <cstring>

#include "math/inputs.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/core/word_math.hpp"
#include "support/suite.hpp"

namespace randjit::test {
namespace {

constexpr std::array floats{DType::f32, DType::f64};
constexpr std::array words{DType::u32, DType::u64};

std::vector<Value> inputs(DType type, Interval busy, int count, u64 seed = 1) {
  std::vector<Value> values = edge_values(type);
  for (const Value& x : sampled_values(type, busy, count, seed)) values.push_back(x);
  return values;
}

/// Every pair of edge values, then sampled pairs.
std::array<std::vector<Value>, 2> pairs(DType type, Interval first, Interval second, int count) {
  std::array result{sampled_values(type, first, count, 1), sampled_values(type, second, count, 2)};
  std::ranges::rotate(result[1], result[1].begin() + count / 2 + 1);
  for (const Value& x : edge_values(type)) {
    for (const Value& y : edge_values(type)) {
      result[0].push_back(x);
      result[1].push_back(y);
    }
  }
  return result;
}

class Worst {
 public:
  void note(f64 error, f64 x, f64 y = 0) {
    if (!(error <= error_)) error_ = std::isnan(error) ? HUGE_VAL : error, x_ = x, y_ = y;
  }
  void expect_within(f64 bound, std::string_view name, DType type) const {
    std::cout << name << " " << name_of(type) << ": " << error_ << " ulp\n";
    EXPECT_LE(error_, bound) << name << " at " << std::hexfloat << x_ << ", " << y_;
  }

 private:
  f64 error_ = 0;
  f64 x_ = 0;
  f64 y_ = 0;
};

TEST(Math, UnaryFunctionsAreWithinTheirStatedErrors) {
  for (const Unary& unary : unary_functions()) {
    for (const DType type : floats) {
      Worst worst;
      for (const Value& x : inputs(type, unary.busy, 4000)) {
        if (unary.holds_at != nullptr && !unary.holds_at(number(x))) continue;
        worst.note(unary.error(type, number(x), number(unary.function(x))), number(x));
      }
      worst.expect_within(type == DType::f32 ? unary.f32_bound : unary.f64_bound, unary.name, type);
    }
  }
}

TEST(Math, TheErrorMeasureSeesWrongResults) {
  const Unary& logarithm = unary_functions().front();
  EXPECT_NEAR(logarithm.error(DType::f32, 2, std::log(2.0) + 0x3p-24), 3, 1e-6);
  EXPECT_NEAR(logarithm.screened_error(2, std::log(2.0) + 0x3p-24), 3, 1e-6);
  EXPECT_EQ(logarithm.error(DType::f64, 1, -0.0), HUGE_VAL);
  EXPECT_EQ(logarithm.error(DType::f64, -1, 0), HUGE_VAL);
  EXPECT_EQ(logarithm.error(DType::f64, 0, -1e308), HUGE_VAL);
}

template <class Function, class Reference>
void note_binary(Worst& worst, Function function, Reference reference, Value x, Value y) {
  Exact want;
  reference(want, Exact(number(x)), Exact(number(y)), MPFR_RNDN);
  worst.note(ulp_error(x.type(), number(function(x, y)), want.rounded()), number(x), number(y));
}

TEST(Math, PowIsWithinItsStatedError) {
  for (const DType type : floats) {
    Worst worst;
    const auto [xs, ys] = pairs(type, {0, 3}, {-100, 100}, 4000);
    for (std::size_t n = 0; n < xs.size(); ++n) note_binary(worst, pow, mpfr_pow, xs[n], ys[n]);
    // Results near the ends of the format magnify the logarithm's error most.
    for (const Value& x : sampled_values(type, {0.5, 2}, 8000)) {
      const f64 y = (type == DType::f32 ? 87 : 707) / std::log(number(x));
      note_binary(worst, pow, mpfr_pow, x, cast(type, y));
    }
    worst.expect_within(2, "pow", type);
  }
}

TEST(Math, Atan2IsWithinItsStatedError) {
  for (const DType type : floats) {
    Worst worst;
    const auto [ys, xs] = pairs(type, {-3, 3}, {-3, 3}, 8000);
    for (std::size_t n = 0; n < xs.size(); ++n) note_binary(worst, atan2, mpfr_atan2, ys[n], xs[n]);
    worst.expect_within(2, "atan2", type);
  }
}

TEST(Math, CheapVariantsGiveTheSameBitsOnTheirRanges) {
  for (const DType type : floats) {
    for (const Value& x : inputs(type, {-750, 750}, 4000)) {
      const f64 size = std::abs(number(x));
      if (size >= (type == DType::f32 ? 0x1p-126 : 0x1p-1022) && size < HUGE_VAL) {
        ASSERT_EQ(log_positive(abs(x)).bits(), log(abs(x)).bits()) << size;
      }
      if (size <= (type == DType::f32 ? 87 : 708)) {
        ASSERT_EQ(exp_bounded(x).bits(), exp(x).bits()) << number(x);
      }
      if (size <= 0.999) {
        ASSERT_EQ(erfinv_central(x).bits(), erfinv(x).bits()) << number(x);
      }
    }
  }
}

TEST(Math, HalvesAndLiteralsKeepTheirTypes) {
  EXPECT_TRUE(exp(constant(DType::bf16, 1)).same_as(constant(DType::bf16, 2.71875)));
  EXPECT_TRUE(pow(constant(DType::f16, 3), 2).same_as(constant(DType::f16, 9)));
  EXPECT_TRUE(log2(8).same_as(constant(DType::f64, 3)));
  EXPECT_TRUE(pow(2, 10).same_as(constant(DType::f64, 1024)));
  const Value two = constant(DType::f32, 2);
  EXPECT_TRUE(horner(two, {1, two, 0.5, -1}).same_as(constant(DType::f32, -1)));
}

TEST(Math, RejectsOtherTypes) {
  EXPECT_REJECTS(log(constant(DType::i32, 2)), "log", "i32", "floats");
  EXPECT_REJECTS(pow(constant(DType::f32, 2), constant(DType::f64, 2)), "pow", "f32", "f64");
  EXPECT_REJECTS(neg_log_unit(constant(DType::u16, 2)), "neg_log_unit", "u16", "u32 or u64");
  EXPECT_REJECTS(box_muller(constant(DType::u32, 2), constant(DType::u64, 2)), "u32", "u64");
}

/// (digits + 1/2) / 2^bits.
void set_midpoint(Exact& result, u64 digits, int bits) {
  mpfr_set_ui(result, digits, MPFR_RNDN);
  mpfr_add_d(result, result, 0.5, MPFR_RNDN);
  mpfr_div_2ui(result, result, bits, MPFR_RNDN);
}

TEST(Math, FunctionsOfWordsAreWithinTheirStatedErrors) {
  for (const DType type : words) {
    const std::vector<Value> radii = sampled_words(type, 10000, 1);
    const std::vector<Value> angles = sampled_words(type, 10000, 2);
    const int steps = type == DType::u32 ? 24 : 51;
    std::array<Worst, 3> worst;
    const auto note = [&](int which, Value got, long double want, Value word) {
      worst[which].note(ulp_error(got.type(), number(got), want), number(word));
    };
    for (std::size_t n = 0; n < radii.size(); ++n) {
      Exact x;
      set_midpoint(x, radii[n].bits(), bits_of(type));
      mpfr_log(x, x, MPFR_RNDN);
      note(0, neg_log_unit(radii[n]), -x.rounded(), radii[n]);
      const long double radius = std::sqrt(-2 * x.rounded());

      const u64 below_sign = angles[n].bits() & (max_bits(type) / 2);
      set_midpoint(x, below_sign >> (bits_of(type) - 1 - steps), steps);
      mpfr_add_d(x, x, below_sign == angles[n].bits() ? -0.5 : 0.5, MPFR_RNDN);
      for (const int side : {0, 1}) {
        Exact part;
        (side == 0 ? mpfr_cospi : mpfr_sinpi)(part, x, MPFR_RNDN);
        note(1, unit_circle(angles[n])[side], part.rounded(), angles[n]);
        note(2, box_muller(radii[n], angles[n])[side], radius * part.rounded(), radii[n]);
      }
    }
    worst[0].expect_within(3, "neg_log_unit", type);
    worst[1].expect_within(3, "unit_circle", type);
    worst[2].expect_within(5, "box_muller", type);
  }
}

class MathOnDevice : public DeviceTest {
 protected:
  using Binary = std::function<Value(Value, Value)>;

  void expect_host_bits(const std::string& name, const Binary& function,
                        const std::vector<Value>& xs, const std::vector<Value>& ys) const {
    const Kernel kernel{name, [&](Unit unit, Input x, Input y, Output out) {
                          const Value i = unit.absolute_pos();
                          out.store(i, function(x.load(i), y.load(i)));
                        }};
    const DType result = function(xs[0], ys[0]).type();
    const auto count = static_cast<i64>(xs.size());
    const Handle out = client().empty(count * size_of(result));
    const CubeDim dim = CubeDim::for_units(client(), count);
    const Handle x = upload(xs);
    const Handle y = upload(ys);
    kernel.launch(client(), cube_count_elemwise(client(), count, dim), dim,
                  TensorRef(x, xs[0].type(), {count}), TensorRef(y, ys[0].type(), {count}),
                  TensorRef(out, result, {count}));
    const std::vector<u8> bytes = client().read<u8>(out);
    for (i64 n = 0; n < count; ++n) {
      u64 got = 0;
      std::memcpy(&got, &bytes[n * size_of(result)], size_of(result));
      ASSERT_EQ(got, function(xs[n], ys[n]).bits()) << name << " " << name_of(result) << std::hex
                                                    << " " << xs[n].bits() << " " << ys[n].bits();
    }
  }

 private:
  Handle upload(const std::vector<Value>& values) const {
    std::vector<u8> bytes;
    for (const Value& value : values) {
      for (int n = 0; n < size_of(value.type()); ++n) bytes.push_back(value.bits() >> (8 * n));
    }
    return client().create_from(bytes);
  }
};
RANDJIT_ON_EVERY_DEVICE(MathOnDevice);

TEST_P(MathOnDevice, UnaryFunctionsGiveTheHostsBits) {
  for (const Unary& unary : unary_functions()) {
    for (const DType type : floats) {
      const std::vector<Value> xs = inputs(type, unary.busy, 400);
      expect_host_bits(unary.name, [&](Value x, Value) { return unary.function(x); }, xs, xs);
    }
  }
}

TEST_P(MathOnDevice, OtherFunctionsGiveTheHostsBits) {
  for (const DType type : floats) {
    const std::vector<Value> xs = inputs(type, {-3, 3}, 1000);
    std::vector<Value> ys = xs;
    std::ranges::rotate(ys, ys.begin() + 25);
    expect_host_bits("pow", pow, xs, ys);
    expect_host_bits("atan2", atan2, xs, ys);
  }
  const std::vector<Value> halves = sampled_values(DType::bf16, {-3, 3}, 400);
  expect_host_bits("exp", [](Value x, Value) { return exp(x); }, halves, halves);
  for (const DType type : words) {
    const std::vector<Value> xs = sampled_words(type, 1000, 1);
    const std::vector<Value> ys = sampled_words(type, 1000, 2);
    expect_host_bits("neg_log_unit", [](Value x, Value) { return neg_log_unit(x); }, xs, ys);
    for (const int side : {0, 1}) {
      expect_host_bits(
          "box_muller", [&](Value x, Value y) { return box_muller(x, y)[side]; }, xs, ys);
    }
  }
}

}  // namespace
}  // namespace randjit::test
