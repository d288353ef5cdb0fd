#include <cmath>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/distributions/streams/cubek.hpp"

namespace randjit {
namespace {

constexpr u64 values_per_unit = 128;

using ChaChaBlock = std::array<u32, 16>;

/// Rust's `seed_from_u64`, which is a PCG32.
std::array<u32, 8> expand(u64 seed) {
  std::array<u32, 8> key{};
  for (u32& word : key) {
    seed = (seed * 6364136223846793005U) + 11634580027462260723U;
    word = std::rotr(static_cast<u32>(((seed >> 18) ^ seed) >> 27), static_cast<int>(seed >> 59));
  }
  return key;
}

void quarter_round(u32& a, u32& b, u32& c, u32& d) {
  for (const auto& [first, second] : {std::pair(16, 12), std::pair(8, 7)}) {
    a += b;
    d = std::rotl(d ^ a, first);
    c += d;
    b = std::rotl(b ^ c, second);
  }
}

ChaChaBlock chacha12(const std::array<u32, 8>& key, u64 number) {
  ChaChaBlock start{0x61707865, 0x3320646E, 0x79622D32, 0x6B206574};
  std::ranges::copy(key, &start[4]);
  start[12] = static_cast<u32>(number);
  start[13] = static_cast<u32>(number >> 32);
  ChaChaBlock x = start;
  for (int round = 0; round < 12; ++round) {
    // Even rounds take the columns, odd ones the diagonals.
    const int slant = round % 2;
    for (int n = 0; n < 4; ++n) {
      quarter_round(x[n], x[4 + ((n + slant) % 4)], x[8 + ((n + 2 * slant) % 4)],
                    x[12 + ((n + 3 * slant) % 4)]);
    }
  }
  for (std::size_t n = 0; n < x.size(); ++n) x[n] += start[n];
  return x;
}

}  // namespace

std::array<u32, 4> cubek_launch_seeds(u64 seed, u64 launch) {
  const ChaChaBlock block = chacha12(expand(seed), launch / 4);
  const u32* words = &block[4 * (launch % 4)];
  return {words[0], words[1], words[2], words[3]};
}

CubeDim cubek_cube_dim(u64 elements, u32 plane_size) {
  constexpr u32 most_units = 1024;
  if (plane_size == 0 || plane_size > most_units) {
    detail::reject("plane_size is {}; it must be from 1 to {}", plane_size, most_units);
  }
  const u64 planes = ceil_div(elements, values_per_unit) / plane_size;
  const u64 most = std::min<u32>(8, most_units / plane_size);
  return {plane_size, static_cast<u32>(std::bit_floor(std::clamp<u64>(planes, 1, most)))};
}

CubeCount cubek_cube_count(u64 elements, CubeDim dim) {
  if (dim.units() == 0) detail::reject("the cube has no units; it needs at least one");
  if (elements == 0) return {0, 0};
  const detail::DefaultFloatEnv float_env;
  const f32 units = std::ceil(static_cast<f32>(elements) / values_per_unit);
  const f32 cubes = std::ceil(units / static_cast<f32>(dim.units()));
  const f32 width = std::ceil(std::sqrt(cubes));
  return {static_cast<u64>(width), static_cast<u64>(std::ceil(cubes / width))};
}

}  // namespace randjit
