#include <cmath>
#include <map>

#include "randjit/backends/devices.hpp"
#include "randjit/core/kernel.hpp"
#include "support/edge_values.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

using Operands = std::array<u64, 3>;
using Results = std::map<std::string, Value>;

Value from_word(DType type, const Value& word) {
  return bitcast(type, cast(unsigned_of(type), word));
}

Value to_word(const Value& value) {
  const DType type = value.type();
  return cast<u64>(type == DType::boolean ? value : bitcast(unsigned_of(type), value));
}

/// Every operation that `type` takes, by name, with operands and results as u64 bit patterns.
Results every_operation(DType type, const Line& words) {
  const Value a = from_word(type, words[0]);
  const Value b = from_word(type, words[1]);
  const Value c = from_word(type, words[2]);
  Results results{{"add", a + b}, {"sub", a - b},  {"mul", a * b},     {"div", a / b},
                  {"neg", -a},    {"abs", abs(a)}, {"eq", a == b},     {"ne", a != b},
                  {"lt", a < b},  {"le", a <= b},  {"min", min(a, b)}, {"max", max(a, b)}};
  if (is_float(type)) {
    results.insert({{"fma", fma(a, b, c)},
                    {"mul_add", (a * b) + c},
                    {"sqrt", sqrt(a)},
                    {"floor", floor(a)},
                    {"round_even", round_even(a)}});
  } else {
    results.insert({{"rem", a % b},
                    {"mul_hi", mul_hi(a, b)},
                    {"and", a & b},
                    {"or", a | b},
                    {"xor", a ^ b},
                    {"shl", a << b},
                    {"shr", a >> b},
                    {"rotl", rotl(a, b)},
                    {"leading_zeros", leading_zeros(a)},
                    {"popcount", popcount(a)}});
  }
  for (const DType to : all_dtypes) results.emplace(name_of(to), cast(to, a));
  for (auto& [name, value] : results) value = to_word(value);
  return results;
}

/// A result that follows from the operation's definition or from IEEE 754.
struct Known {
  std::string operation;
  Operands operands;
  u64 result;
};

std::vector<Known> known_for_integers(DType type) {
  const u64 width = bits_of(type);
  const u64 ones = max_bits(unsigned_of(type));
  const u64 top = u64{1} << (width - 1);
  const auto by_sign = [&](u64 if_signed, u64 if_unsigned) {
    return is_signed(type) ? if_signed : if_unsigned;
  };
  return {
      {"add", {ones, 2}, 1},
      {"sub", {0, 1}, ones},
      {"mul", {ones, ones}, 1},
      {"neg", {top}, top},
      {"abs", {ones}, by_sign(1, ones)},
      {"div", {7, 0}, 0},
      {"div", {top, ones}, by_sign(top, 0)},
      {"div", {ones - 6, 2}, by_sign(ones - 2, top - 4)},
      {"rem", {7, 0}, 7},
      {"rem", {top, ones}, by_sign(0, top)},
      {"rem", {ones - 6, 2}, by_sign(ones, 1)},
      {"mul_hi", {ones, ones}, by_sign(0, ones - 1)},
      {"mul_hi", {top, 6}, by_sign(ones - 2, 3)},
      {"and", {12, 10}, 8},
      {"or", {12, 10}, 14},
      {"xor", {12, 10}, 6},
      {"shl", {3, width + 1}, 6},
      {"shl", {3, ones}, top},
      {"shr", {top, width}, top},
      {"shr", {top, width - 1}, by_sign(ones, 1)},
      {"rotl", {top + 1, width + 1}, 3},
      {"rotl", {5, 0}, 5},
      {"leading_zeros", {0}, width},
      {"leading_zeros", {3}, width - 2},
      {"popcount", {ones - 1}, width - 1},
      {"eq", {top, 0}, 0},
      {"ne", {top, 0}, 1},
      {"lt", {top, 0}, by_sign(1, 0)},
      {"le", {ones, ones}, 1},
      {"min", {ones, 1}, by_sign(ones, 1)},
      {"max", {ones, 1}, by_sign(1, ones)},
      {"bool", {top}, 1},
      {"u8", {ones - 1}, 0xFE},
      {"u64", {ones}, by_sign(~u64{0}, ones)},
      {"f64", {top}, by_sign(u64{1} << 63, 0) | ((1022 + width) << 52)},
  };
}

template <class Real, class Bits>
std::vector<Known> known_for_reals(u64 nan) {
  using Limits = std::numeric_limits<Real>;
  const auto of = [](f64 number) -> u64 { return std::bit_cast<Bits>(static_cast<Real>(number)); };
  const u64 infinity = of(Limits::infinity());
  const u64 odd_nan = of(-Limits::infinity()) + 5;
  const f64 ulp = Limits::epsilon();
  return {
      {"add", {of(1), of(ulp / 2)}, of(1)},
      {"add", {of(1 + ulp), of(ulp / 2)}, of(1 + (2 * ulp))},
      {"add", {1, 2}, 3},  // Subnormals.
      {"add", {odd_nan, of(1)}, nan},
      {"sub", {infinity, infinity}, nan},
      {"mul", {of(Limits::max()), of(2)}, infinity},
      {"mul", {3, of(0.5)}, 2},
      {"div", {of(-1), of(-0.0)}, infinity},
      {"div", {0, 0}, nan},
      {"fma", {of(1 + ulp), of(1 - ulp), of(-1)}, of(-ulp * ulp)},
      {"mul_add", {of(1 + ulp), of(1 - ulp), of(-1)}, 0},
      {"neg", {0}, of(-0.0)},
      {"abs", {of(-0.0)}, 0},
      {"sqrt", {of(-0.0)}, of(-0.0)},
      {"sqrt", {of(-1)}, nan},
      {"sqrt", {of(6.25)}, of(2.5)},
      {"floor", {of(-0.25)}, of(-1)},
      {"round_even", {of(2.5)}, of(2)},
      {"round_even", {of(-0.5)}, of(-0.0)},
      {"round_even", {of((1 / ulp) - 0.5)}, of(1 / ulp)},
      {"eq", {0, of(-0.0)}, 1},
      {"ne", {nan, nan}, 1},
      {"lt", {nan, infinity}, 0},
      {"le", {nan, nan}, 0},
      {"min", {nan, of(1)}, of(1)},
      {"max", {of(1), odd_nan}, odd_nan},
      {"bool", {nan}, 1},
      {"i32", {nan}, 0},
      {"i32", {of(0x1p31)}, 0x7FFFFFFF},
      {"i32", {of(-1.9)}, 0xFFFFFFFF},
      {"i8", {of(-200)}, 0x80},
      {"u8", {of(255.9)}, 255},
      {"u32", {of(-3)}, 0},
      {"u32", {of(0x1p31)}, 0x80000000},
      {"i64", {of(-0x1p70)}, u64{1} << 63},
      {"u64", {of(0x1p64)}, ~u64{0}},
      {"f16", {of(65519)}, 0x7BFF},
      {"f16", {of(65520)}, 0x7C00},
      {"f16", {of(0x1p-25)}, 0},
      {"f16", {of(-0x3p-25)}, 0x8002},
      {"f16", {odd_nan}, 0x7E00},
      {"bf16", {of(0x1.01p0)}, 0x3F80},
      {"bf16", {of(0x1.03p0)}, 0x3F82},
      {"bf16", {odd_nan}, 0x7FC0},
  };
}

std::vector<Known> known_for(DType type) {
  if (type == DType::f32) return known_for_reals<f32, u32>(0x7FC00000);
  if (type == DType::f64) return known_for_reals<f64, u64>(0x7FF8000000000000);
  if (type == DType::f16) {
    return {{"f32", {0x0001}, 0x33800000},
            {"f32", {0xFC00}, 0xFF800000},
            {"f32", {0xFC01}, 0x7FC00000},
            {"add", {0x3C01, 0x1000}, 0x3C02},
            {"mul", {0x7BFF, 0x4000}, 0x7C00}};
  }
  if (type == DType::bf16) {
    return {
        {"f32", {0x8001}, 0x80010000}, {"add", {0x3F81, 0x3B80}, 0x3F82}, {"i8", {0xC2FE}, 0x81}};
  }
  if (type == DType::f8e5m2) {
    return {{"f32", {0x01}, 0x37800000}, {"add", {0x3D, 0x30}, 0x3E}, {"mul", {0x7B, 0x40}, 0x7B}};
  }
  if (type == DType::f8e4m3fn) {
    return {{"f32", {0x01}, 0x3B000000}, {"add", {0x39, 0x18}, 0x3A}, {"mul", {0x7E, 0x40}, 0x7E}};
  }
  std::vector<Known> known = known_for_integers(type);
  if (type == DType::u32) known.push_back({"f32", {0x1000001}, 0x4B800000});
  // Rounding to f64 first would lose the last bit, and with it the tie-break.
  if (type == DType::u64) known.push_back({"f32", {0x8000008000000001}, 0x5F000001});
  if (type == DType::i64) {
    known.insert(known.end(), {{"f32", {0x4000004000000001}, 0x5E800001},
                               {"f32", {0xBFFFFFBFFFFFFFFF}, 0xDE800001},
                               {"f32", {0x400000BFFFFFFFFF}, 0x5E800001},
                               {"f32", {0x0020000020000001}, 0x5A000001}});
  }
  return known;
}

Results folded(DType type, const Operands& operands) {
  return every_operation(type, {operands[0], operands[1], operands[2]});
}

class Operations : public test::DeviceTest {
 protected:
  /// For each row of operands, the results in the order of their names.
  std::vector<u64> run(DType type, const std::vector<Operands>& rows, std::size_t columns) const {
    const Kernel kernel{"operations", [&](Unit unit, In<u64> in, Out<u64> out) {
                          Value index = unit.absolute_pos();
                          const Line words = in.load_line(index, 3);
                          for (const auto& [name, value] : every_operation(type, words)) {
                            out.store(index, value);
                            index = index + unit.cube_count();
                          }
                        }};
    const Handle in = client().create_from(rows);
    const Handle out = client().empty(rows.size() * columns * sizeof(u64));
    kernel.launch_unchecked(client(), {rows.size()}, {},
                            TensorRef(in, DType::u64, {3 * std::ssize(rows)}),
                            TensorRef(out, DType::u64, {static_cast<i64>(out.size() / 8)}));
    return client().read<u64>(out);
  }

  /// Known results must come out, and all others must be those of constant folding.
  void check(DType type) const {
    SCOPED_TRACE(name_of(type));
    const std::vector<Known> known = known_for(type);
    const std::vector<u64> edges = test::edge_values(type);
    std::vector<Operands> rows(known.size());
    std::ranges::transform(known, rows.begin(), &Known::operands);
    for (const u64 a : edges) {
      for (const u64 b : edges) rows.push_back({a, b, edges[rows.size() * 7 % 13]});
    }
    const std::vector<u64> got = run(type, rows, folded(type, {}).size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const Results want = folded(type, rows[row]);
      const auto [a, b, c] = rows[row];
      if (row < known.size()) {
        EXPECT_EQ(want.at(known[row].operation).bits(), known[row].result)
            << known[row].operation << std::hex << " of " << a << ", " << b;
      }
      std::size_t index = row;
      for (const auto& [name, value] : want) {
        ASSERT_EQ(got[index], value.bits())
            << name << std::hex << " of " << a << ", " << b << ", " << c;
        index += rows.size();
      }
    }
  }
};
RANDJIT_ON_EVERY_DEVICE(Operations);
INSTANTIATE_TEST_SUITE_P(AArch64, Operations,
                         testing::Values("qemu:cortex-a53", "qemu:neoverse-n1", "qemu:neoverse-v2"),
                         test::name_from);

TEST_P(Operations, AreDefinedAtTheEdgesOfIntegers) {
  for (const DType type : all_dtypes) {
    if (is_integer(type)) check(type);
  }
}

TEST_P(Operations, AreDefinedAtTheEdgesOfFloats) {
  for (const DType type : all_dtypes) {
    if (is_float(type)) check(type);
  }
}

}  // namespace
}  // namespace randjit
