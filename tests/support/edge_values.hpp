#pragma once

#include <limits>
#include <vector>

#include "randjit/core/scalar.hpp"

namespace randjit::test {

/// The bit patterns at which operations on `type` change their behaviour.
inline std::vector<u64> edge_values(DType type) {
  if (type == DType::boolean) return {0, 1};
  const u64 width = bits_of(type);
  const u64 ones = max_bits(unsigned_of(type));
  const u64 top = (ones / 2) + 1;
  std::vector<u64> edges{0, 1, 2, 3, 7, top - 1, top, top + 1, ones - 1, ones};
  if (is_integer(type)) {
    for (const u64 bits : std::initializer_list<u64>{
             width - 1, width, width + 1, ones >> (width / 2), top >> (width / 2 - 1), 0x1000001,
             0x20000000000001, 0x8000008000000001, 0x4000004000000001, 0x9E3779B97F4A7C15}) {
      edges.push_back(bits & ones);
    }
    return edges;
  }
  const u64 infinity = Scalar(std::numeric_limits<f64>::infinity()).bits_as(type);
  edges.insert(edges.end(), {infinity - 1, infinity, infinity + 1, infinity | top});
  for (const f64 number : {0.5, 1.0, 1.5, 2.5, 0.1, 128.0, 255.5, 65520.0, 0x1p-25, 0x1.01p0,
                           0x1p23 - 0.5, 0x1p31, 0x1p32, 0x1p52 - 0.5, 0x1p63, 0x1p64}) {
    edges.insert(edges.end(), {Scalar(number).bits_as(type), Scalar(-number).bits_as(type)});
  }
  return edges;
}

}  // namespace randjit::test
