#pragma once

#include "randjit/distributions/detail/driver.hpp"

namespace randjit::detail {

/// A job's elements as rows. Units run along the last axis; the grid's y counts rows and its z
/// counts a row's segments.
struct Geometry {
  /// Rejects a bad window, index or output.
  Geometry(const FillJob& job, std::pmr::memory_resource* memory);

  /// Each track is one set of strides: these two, then each tensor operand's, then the index's.
  static constexpr std::size_t out_track = 0;
  static constexpr std::size_t position_track = 1;

  Dims shape;
  std::pmr::vector<Dims> tracks;
  u64 first_position = 0;
  /// Size 0 when each unit makes one element.
  Grouping grouping;
  /// An operand is the output itself.
  bool in_place = false;

  u64 rows() const;
  /// The most segments that a row touches.
  u64 segments() const;
  /// The most groups, or elements, in a segment of a row.
  u64 items() const;
};

/// Kernels specialise on this much of a stride along the rows.
enum class StrideClass : u8 { zero, one, other };

constexpr StrideClass classify(i64 stride) {
  if (stride == 0) return StrideClass::zero;
  return stride == 1 ? StrideClass::one : StrideClass::other;
}

}  // namespace randjit::detail
