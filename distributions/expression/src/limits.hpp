#pragma once

#include <cstddef>
#include "randjit/core/dtype.hpp"

// docs/reference/expressions.md lists these.

namespace randjit::expression {

inline constexpr std::size_t max_text_bytes = std::size_t{1} << 20;
inline constexpr int max_nesting = 64;
/// With named families written out in full.
inline constexpr int max_expanded_nesting = 256;
inline constexpr std::size_t max_expanded_terms = 50'000;

inline constexpr std::size_t max_operations = 4000;
inline constexpr std::size_t max_draws = 256;
inline constexpr std::size_t max_params = 128;
inline constexpr std::size_t max_definitions = 256;
/// Of data that is compiled in.
inline constexpr std::size_t max_data_points = 4097;
/// Of data that a parameter holds.
inline constexpr std::size_t max_table_points = 100'000'000;
inline constexpr std::size_t max_results = 8;
inline constexpr std::size_t max_nested_loops = 4;
/// The product over nested loops.
inline constexpr i64 max_turns = 1'000'000'000;

/// Literals beyond this many launch arguments are compiled in, which gives the same bits.
inline constexpr std::size_t max_slots = 256;

inline constexpr unsigned default_attempts = 10'000;
inline constexpr unsigned max_attempts = 65'535;
/// The product over nested proposals, so that none can hold a device for long.
inline constexpr std::size_t max_nested_attempts = 1'000'000;
inline constexpr std::size_t max_nested_proposals = 2;

}  // namespace randjit::expression
