#pragma once

#include <span>
#include <string_view>

#include "randjit/core/dtype.hpp"

namespace randjit {

/// The source of a fill's main stream of words.
enum class Engine : u8 {
  philox4x32_10,
  philox4x32_7,
  threefry2x32_20,
  taus_lcg,
  ars4x32_7,
  philox_sfc32
};

std::span<const Engine> all_engines();
std::string_view name_of(Engine engine);
Engine parse_engine(std::string_view name);

}  // namespace randjit
