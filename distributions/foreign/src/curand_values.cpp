#include "curand_values.hpp"

#include <numbers>

#include "randjit/core/math.hpp"

namespace randjit::detail {

Line curand_uniforms(const Line& words, DType type) {
  Line values;
  for (std::size_t n = 0; n < words.size(); n += size_of(type) / 4) {
    if (type == DType::f32) {
      values.push_back(assume_number(fma(cast<f32>(words[n]), 0x1p-32, 0x1p-33)));
      continue;
    }
    // The 53 bits of a ^ (b << 21) convert exactly in two parts, which vectorises.
    const Value low = cast<f64>(words[n] ^ (words[n + 1] << 21));
    const Value whole = fma(cast<f64>(cast<i32>(words[n + 1] >> 11)), 0x1p32, low);
    values.push_back(assume_number(fma(whole, 0x1p-53, 0x1p-54)));
  }
  return values;
}

Line curand_normals(const Line& words, DType type) {
  const Line uniforms = curand_uniforms(words, type);
  Line values;
  for (std::size_t n = 0; n < uniforms.size(); n += 2) {
    const Value radius = sqrt(-2 * log_positive(uniforms[n]));
    std::array<Value, 2> circle;
    if (type == DType::f64) {
      circle = {sinpi(2 * uniforms[n + 1]), cospi(2 * uniforms[n + 1])};
    } else {
      const Value step = constant(DType::f32, std::numbers::pi * 0x1p-31);
      const Value angle = (cast<f32>(words[n + 1]) * step) + (step / 2);
      circle = {sin(angle), cos(angle)};
    }
    for (const Value& side : circle) values.push_back(assume_number(radius * side));
  }
  return values;
}

}  // namespace randjit::detail
