#pragma once

#include "randjit/core/kernel.hpp"

namespace randjit::cli {

/// How many lines of four words a unit may store. Which is fastest depends on the device.
inline constexpr std::array constant_fill_lines{1, 8};

/// Stores a constant in a u32 tensor whose size is a multiple of 4. No fill of that memory can be
/// much faster.
inline BoundLaunch constant_fill(const Client& client, const TensorRef& words, int lines_per_unit) {
  static const Kernel kernel{"constant", [](Unit unit, Out<u32> out, Comptime<int> lines) {
                               for (int n = 0; n < lines; ++n) {
                                 const Value row = (unit.cube_pos() * int{lines}) + n;
                                 out.store_line((row * unit.cube_dim()) + unit.unit_pos(),
                                                Line(4, constant(DType::u32, 0x3F8CCCCD)));
                               }
                             }};
  const CubeDim dim = client.properties().is_gpu ? CubeDim{256} : CubeDim::single();
  const CubeCount count =
      cube_count_elemwise(client, ceil_div(words.size(), 4 * lines_per_unit), dim);
  return kernel.bind(client, count, dim, words, lines_per_unit);
}

}  // namespace randjit::cli
