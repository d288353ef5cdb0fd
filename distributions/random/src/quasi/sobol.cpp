#include "sobol.hpp"

#include <boost/random/detail/sobol_table.hpp>

namespace randjit::detail {
namespace {

using JoeKuo = boost::random::detail::qrng_tables::sobol;
static_assert(JoeKuo::max_dimension >= sobol_dimensions);

/// The odd numbers m of Bratley and Fox (1988). Direction k is m[k] / 2^(k + 1).
std::array<u32, sobol_bits> odd_numbers(u32 dimension) {
  std::array<u32, sobol_bits> m{};
  m.fill(1);
  if (dimension == 0) return m;
  const u32 polynomial = JoeKuo::polynomial(dimension - 1);
  const u32 degree = std::bit_width(polynomial) - 1;
  for (u32 k = 0; k < degree; ++k) m[k] = JoeKuo::minit(dimension - 1, k);
  for (u32 k = degree; k < sobol_bits; ++k) {
    m[k] = m[k - degree];
    for (u32 back = 1; back <= degree; ++back) {
      if (((polynomial >> (degree - back)) & 1) != 0) m[k] ^= m[k - back] << back;
    }
  }
  return m;
}

template <class Word>
Word reversed(Word word) {
  for (const auto& [shift, mask] : {std::pair(1, 0x5555'5555U), std::pair(2, 0x3333'3333U),
                                    std::pair(4, 0x0F0F'0F0FU), std::pair(8, 0x00FF'00FFU)}) {
    word = ((word >> shift) & mask) | ((word & mask) << shift);
  }
  return (word >> 16) | (word << 16);
}

/// Each bit is flipped or not by the seeds and the bits below it alone, as Owen's scrambling asks
/// of reversed digits. This is Laine and Karras's hash, with Vegdahl's constants. Adding a random
/// word makes the result exactly uniform.
Value scrambled(Value digits, const Quad<Value>& seeds) {
  digits = digits ^ (digits * u32{0x3D20ADEA});
  digits = (digits + seeds[0]) * (seeds[1] | 1);
  digits = digits ^ (digits * u32{0x05526C56});
  digits = digits + seeds[2];
  return digits ^ (digits * u32{0x53A22864});
}

}  // namespace

std::span<const u32> sobol_directions() {
  // Never destroyed, like the registry.
  static const auto& table = *new std::vector<u32>([] {
    std::vector<u32> directions;
    for (u32 dimension = 0; dimension < sobol_dimensions; ++dimension) {
      u32 shift = sobol_bits;
      for (const u32 m : odd_numbers(dimension)) directions.push_back(reversed(m << --shift));
    }
    directions.resize(directions.size() + (u64{sobol_line} * sobol_bits));
    return directions;
  }());
  return table;
}

Line sobol_coordinates(FunctionRef<Value(Value)> direction, Value number, Value first, u32 count,
                       const Quad<Value>& key, Value scrambles) {
  constexpr u32 bits_in_turn = 4;
  std::vector<Var> digits;
  while (digits.size() < count) digits.emplace_back(DType::u32, 0);
  Var rest(number ^ (number >> 1));
  Var next(first * sobol_bits);
  loop_while([&] { return rest != 0; },
             [&] {
               Line sums(digits.begin(), digits.end());
               for (u32 bit = 0; bit < bits_in_turn; ++bit) {
                 const Value mask = bitcast<u32>(bitcast<i32>(rest << (31 - bit)) >> 31);
                 for (u32 n = 0; n < count; ++n) {
                   sums[n] = sums[n] ^ (direction(next + ((n * sobol_bits) + bit)) & mask);
                 }
               }
               std::ranges::copy(sums, digits.begin());
               rest = rest >> bits_in_turn;
               next = next + bits_in_turn;
             });
  Line fractions;
  for (u32 n = 0; n < count; ++n) {
    const Quad<Value> seeds = child_key(key, Tag::scramble, first + n);
    const Value high = reversed(select(scrambles, scrambled(digits[n], seeds), digits[n]));
    fractions.push_back(join(select(scrambles, (high * u32{0x9E3779B9}) ^ seeds[3], 0), high));
  }
  return fractions;
}

}  // namespace randjit::detail
