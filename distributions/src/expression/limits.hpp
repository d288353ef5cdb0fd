#pragma once

#include <cstddef>

// docs/expressions.md lists these.

namespace randjit::expression {

inline constexpr std::size_t max_text_bytes = std::size_t{1} << 20;
inline constexpr int max_nesting = 64;

}  // namespace randjit::expression
