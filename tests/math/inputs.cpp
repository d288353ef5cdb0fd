#include "math/inputs.hpp"

#include <cmath>
#include <numbers>
#include <random>

namespace randjit::test {

std::vector<Value> edge_values(DType type) {
  using std::numbers::pi;
  // The last two are the f32 and the f64 that are nearest to a multiple of pi/2.
  const std::vector<f64> points{0,
                                0x1p-1074,
                                0x1p-1022,
                                0x1p-149,
                                0x1p-126,
                                0x1p-60,
                                0x1p-24,
                                0.25,
                                0.5,
                                0.6,
                                0.70711,
                                0.999,
                                1,
                                1.41421,
                                1.5,
                                2,
                                2.5,
                                3,
                                8.5,
                                17,
                                pi / 4,
                                pi / 2,
                                pi,
                                87.3365,
                                88.7228,
                                103.972,
                                128,
                                150,
                                708.39,
                                709.7827,
                                745.133,
                                1024,
                                1075,
                                0x1p15,
                                0x1p23,
                                0x1p24,
                                0x1p30,
                                0x1p52,
                                0x1p53,
                                0x1p60,
                                HUGE_VAL,
                                0x1.f37c8ap+95,
                                0x1.6ac5b262ca1ffp+849};
  std::vector<Value> values;
  for (const f64 point : points) {
    const u64 bits = cast(type, point).bits();
    for (const u64 near : {bits - 1, bits, bits + 1}) {
      values.push_back(Value::from_bits(type, near));
      values.push_back(Value::from_bits(type, near ^ min_bits(signed_of(type))));
    }
  }
  return values;
}

std::vector<Value> sampled_values(DType type, Interval busy, int count, u64 seed) {
  std::mt19937_64 random(seed);
  std::vector<Value> values;
  while (std::ssize(values) < count) {
    const f64 even = std::lerp(busy.low, busy.high, static_cast<f64>(random() >> 11) * 0x1p-53);
    const f64 small = std::ldexp(even, -static_cast<int>(random() % (bits_of(type) * 3 / 4)));
    values.insert(values.end(), {Value::from_bits(type, random()), cast(type, even),
                                 cast(type, small), cast(type, 1 - small)});
  }
  return values;
}

std::vector<Value> sampled_words(DType type, int count, u64 seed) {
  std::mt19937_64 random(seed);
  const u64 top = max_bits(type);
  std::vector<Value> words;
  for (int n = 0; n < count; ++n) {
    const std::array extremes{u64{0}, top, top / 2, top / 2 + 1};
    const u64 word = (random() & top) >> (n % 2 == 0 ? 0 : random() % bits_of(type));
    const u64 mirrored = random() % 2 == 0 ? word : ~word;
    words.push_back(
        Value::from_bits(type, n < 16 ? extremes[(n >> (seed % 2 * 2)) % 4] : mirrored));
  }
  return words;
}

}  // namespace randjit::test
