#pragma once

#include <array>

#include "randjit/core/value.hpp"

namespace randjit {

/// One round of AES (FIPS 197) on a block of four little-endian u32: SubBytes, ShiftRows,
/// MixColumns unless it is the `last` round, and then the xor with `key`. It is one instruction on
/// most CPUs, and sixteen table look-ups elsewhere, so its time may depend on the data.
std::array<Value, 4> aes_round(const std::array<Value, 4>& state, const std::array<Value, 4>& key,
                               bool last = false);

}  // namespace randjit
