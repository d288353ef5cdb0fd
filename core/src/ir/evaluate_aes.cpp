#include "randjit/core/detail/evaluate_aes.hpp"

#include <bit>

namespace randjit::detail {
namespace {

/// In AES's field of 256 elements.
constexpr u8 twice(u8 x) { return (x << 1) ^ (x >= 0x80 ? 0x1B : 0); }

constexpr std::array<u32, 256> make_columns() {
  // 3 generates the field, so its powers pair each element with its inverse.
  std::array<u8, 256> powers{1};
  for (std::size_t n = 1; n < powers.size(); ++n) powers[n] = twice(powers[n - 1]) ^ powers[n - 1];
  std::array<u8, 256> inverses{};
  for (std::size_t n = 0; n < powers.size(); ++n) inverses[powers[n]] = powers[255 - n];

  std::array<u32, 256> columns{};
  for (std::size_t byte = 0; byte < columns.size(); ++byte) {
    u32 substitute = 0x63;
    for (int turn = 0; turn < 5; ++turn) substitute ^= std::rotl(inverses[byte], turn);
    columns[byte] = (twice(substitute) * 0x01000001U) ^ (substitute * 0x01010100U);
  }
  return columns;
}

constexpr std::array<u32, 256> columns = make_columns();

}  // namespace

const std::array<u32, 256>& aes_columns() { return columns; }

AesBlock evaluate_aes_round(const AesBlock& state, const AesBlock& key, bool last) {
  AesBlock result = key;
  for (int column = 0; column < 4; ++column) {
    for (int row = 0; row < 4; ++row) {
      const u32 mixed = columns[(state[(column + row) % 4] >> (8 * row)) & 0xFF];
      result[column] ^= std::rotl(last ? (mixed >> 8) & 0xFF : mixed, 8 * row);
    }
  }
  return result;
}

}  // namespace randjit::detail
