#pragma once

#include "randjit/distributions/detail/prepared_job.hpp"

// How a job's elements lie as rows, and where its groups lie among them.

namespace randjit::detail {

/// A job's elements as rows. Units run along the last axis; the grid's y counts rows and its z
/// counts a row's segments.
struct Geometry {
  /// Rejects a bad window, index or output.
  Geometry(const DeviceProperties& device, const Job& job, Goal goal,
           std::pmr::memory_resource* memory);

  /// Each track is one set of strides: these two, then each of the recipe's walks', the index's,
  /// and that of `first_number`.
  static constexpr std::size_t out_track = 0;
  static constexpr std::size_t position_track = 1;

  Dims shape;
  std::pmr::vector<Dims> tracks;
  u64 first_position = 0;
  /// If the kernel moves `first_position`: a number that all positions stay below.
  std::optional<u64> shifted_within;
  /// What errors call the first element, where positions do not tell elements apart.
  std::optional<u64> first_number;
  Goal goal;
  /// Size 0 when each unit makes one element.
  Grouping grouping;
  /// Where groups lie across the rows, on the axis before the last, as in a transposed output, each
  /// unit serves a band of this many rows, and the grid's y counts bands. Otherwise 0.
  int band = 0;
  /// An input is the output itself.
  bool in_place = false;

  /// As the recipe says.
  bool takes_notes = false;
  bool fills_a_plane = false;

  /// A band starts at different places of a group along its length, so it is several groups wide.
  /// Any other band is one group, and the first may start before row 0.
  bool staggered() const { return band > grouping.size; }
  /// Or bands of them.
  u64 rows() const;
  /// The most segments that a row touches.
  u64 segments() const;
  /// The most groups, or elements, in a segment of a row.
  u64 items() const;

 private:
  void add_number_track(const Job& job);
  void add_walk_tracks(const Job& job);
  void merge(const Job& job);
  void fit_groups_to_a_store(DType dtype);
  void swap_axes(std::size_t a, std::size_t b);
  /// Whether all positions of a group along this axis have the same key.
  bool can_group_on(const Job& job, std::size_t axis) const;
  /// The band for groups on this axis, or 0 if they cannot lie there.
  int band_on(const Job& job, std::size_t axis) const;
  u64 segments_spanned() const;
  /// The furthest that the first position can lie into a group of `size`.
  u64 most_lead(u64 size) const { return shifted_within ? size - 1 : first_position & (size - 1); }
  /// Whether a step on any other axis leads to the same place within a group of `size`.
  bool keeps_step(std::size_t group_axis, u64 size) const;
  /// The positions from one element of a row to the next.
  u64 pitch() const { return tracks[position_track].back(); }
};

/// Along the axes of the job's elements. Rejects a bad window or index.
Dims position_strides(const Job& job);

/// The tensor whose elements errors count.
const Dims& counted_shape(const Job& job);

/// Kernels specialise on this much of a stride along the rows.
enum class StrideClass : u8 { zero, one, other };

constexpr StrideClass classify(i64 stride) {
  if (stride == 0) return StrideClass::zero;
  return stride == 1 ? StrideClass::one : StrideClass::other;
}

}  // namespace randjit::detail
