#pragma once

#include <array>

#include "randjit/core/dtype.hpp"

namespace randjit::detail {

using AesBlock = std::array<u32, 4>;

/// For a byte in row 0, the column that SubBytes and MixColumns make of it: from the low byte up,
/// its substitute times 2, 1, 1 and 3. Each further row rotates that left by a byte.
const std::array<u32, 256>& aes_columns();

/// The meaning of `Op::aes_round`.
AesBlock evaluate_aes_round(const AesBlock& state, const AesBlock& key, bool last);

}  // namespace randjit::detail
