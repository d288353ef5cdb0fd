// Merges an output's axes into rows, picks the axis that units run along, and decides where groups
// lie.

#include "geometry.hpp"

#include "randjit/core/detail/fail.hpp"
#include "shifting.hpp"

namespace randjit::detail {
namespace {

/// Shorter rows would leave most lanes idle, so units run along another axis.
constexpr i64 shortest_row = 16;

/// The axis that units run along. The last is best, since a unit's group is then one line.
std::size_t row_axis(const Dims& shape, const Dims& strides, const Grouping& grouping) {
  const std::size_t last = shape.size() - 1;
  // Scattered stores cost more than any way of drawing, unless an engine must replay.
  const std::size_t dense = std::ranges::find(strides, 1) - strides.begin();
  if (dense < last && shape[dense] >= shortest_row && grouping.steps == 1) return dense;
  const std::size_t longest = std::ranges::max_element(shape) - shape.begin();
  if (shape[last] >= shortest_row) return last;
  // With no long axis any will do, and the first is the likeliest to be long in another call.
  return shape[longest] >= shortest_row ? longest : 0;
}

/// Of the job's elements: a `RowSink` takes the last axis.
Dims per_element(const Job& job, Dims dims) {
  if (job.recipe.row) dims.pop_back();
  return dims;
}

/// Of an output after the first.
void require_own_memory(const Job& job, const Walk& output) {
  const TensorRef& tensor = *output.tensor;
  if (tensor.shape() != job.out.shape()) {
    reject("the outputs have shapes {} and {}; they must have one shape",
           job.out.shape().to_string(), tensor.shape().to_string());
  }
  require_no_self_overlap(tensor.spec(), output.name);
  bool overlaps = tensor.may_share_memory(job.out);
  for (const Walk& other : job.recipe.walks) {
    if (!other.tensor || &other == &output) continue;
    overlaps = overlaps || (other.is_output && other.tensor->may_share_memory(tensor));
    if (!other.is_output) readable_beside(*other.tensor, tensor, other.name);
  }
  if (overlaps) reject("two outputs share memory; they must lie apart");
  if (job.where.index != nullptr) readable_beside(*job.where.index, tensor, "index");
}

}  // namespace

Dims position_strides(const Job& job) {
  const auto& [window, index, shifts, batch_rank, by_counters, counted, list] = job.where;
  const Dims shape = per_element(job, job.out.shape());
  if (index != nullptr) {
    if (window != nullptr) reject("both index and a window are given; give one of them");
    if (!is_integer(index->dtype())) {
      reject("index has dtype {}; it must hold integers", name_of(index->dtype()));
    }
    return Dims::filled(shape.size(), 0);
  }
  if (window != nullptr) window->require_holds(job.out.shape());
  Dims strides = dense_strides(window != nullptr && !by_counters ? window->global_shape : shape);
  for (std::size_t axis = 0; axis < batch_rank; ++axis) strides[axis] = 0;
  return strides;
}

const Dims& counted_shape(const Job& job) {
  if (job.where.counted != nullptr) return *job.where.counted;
  return job.where.window != nullptr ? job.where.window->global_shape : job.out.shape();
}

Geometry::Geometry(const DeviceProperties& device, const Job& job, Goal purpose,
                   std::pmr::memory_resource* memory)
    : shape(per_element(job, job.out.shape())),
      tracks(memory),
      goal(purpose),
      grouping(purpose == Goal::write ? job.recipe.grouping : Grouping{}),
      in_place(job.recipe.inputs.reads(job.out.data())),
      takes_notes(job.recipe.takes_notes),
      fills_a_plane(job.recipe.fills_a_plane) {
  const Positions& where = job.where;
  require_no_self_overlap(job.out.spec(), "the output");
  if (!where.shifts.empty()) require_suitable_shifts(job);
  tracks.reserve(4 + job.recipe.walks.size());
  tracks.push_back(per_element(job, job.out.strides()));
  tracks.push_back(position_strides(job));
  if (where.window != nullptr && !where.by_counters) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      first_position += static_cast<u64>(where.window->start[axis] * tracks[position_track][axis]);
    }
    if (!where.shifts.empty()) shifted_within = element_count(where.window->global_shape);
  }
  for (const Walk& walk : job.recipe.walks) {
    if (!walk.is_output) continue;
    require_own_memory(job, walk);
    in_place = in_place || job.recipe.inputs.reads(walk.tensor->data());
  }
  add_walk_tracks(job);
  if (where.by_counters || where.index != nullptr || where.batch_rank != 0) add_number_track(job);
  const bool is_single = shape.empty();
  merge(job);

  const std::size_t last = shape.size() - 1;
  const std::size_t along = row_axis(shape, tracks[out_track], grouping);
  swap_axes(along, last);

  // Merging gave a single element unit strides, but its key should be read as a dense fill's is.
  std::size_t track = position_track;
  for (const Walk& walk : job.recipe.walks) {
    ++track;
    if (walk.shared_by_group && is_single) tracks[track].back() = 0;
  }
  if (can_group_on(job, last)) {
    if (device.is_gpu) fit_groups_to_a_store(job.out.dtype());
    return;
  }
  if (along != last) band = band_on(job, along);
  if (band != 0) {
    swap_axes(along, last - 1);
  } else {
    grouping = {};
  }
}

void Geometry::add_walk_tracks(const Job& job) {
  for (const Walk& walk : job.recipe.walks) {
    if (walk.tensor) {
      tracks.push_back(
          per_element(job, readable_beside(*walk.tensor, job.out, walk.name).strides()));
      continue;
    }
    tracks.push_back(walk.strides);
    while (tracks.back().size() < shape.size()) tracks.back().push_back(0);
  }
  if (job.where.index != nullptr) {
    tracks.push_back(readable_beside(*job.where.index, job.out, "index").strides());
  }
}

void Geometry::add_number_track(const Job& job) {
  const Window* window = job.where.window;
  Dims strides = dense_strides(counted_shape(job));
  first_number = 0;
  for (std::size_t axis = 0; window != nullptr && axis < strides.size(); ++axis) {
    *first_number += static_cast<u64>(window->start[axis] * strides[axis]);
  }
  while (strides.size() > shape.size()) strides.pop_back();
  tracks.push_back(strides);
}

/// A batch of one row, with inputs for each row, keeps the kernel of a larger batch.
void Geometry::merge(const Job& job) {
  if (job.out.size() == 0) shape = Dims::filled(shape.size(), 1);
  const bool lone_row = tracks.size() > 2 && !shape.empty() && shape[0] == 1;
  if (lone_row) shape[0] = 2;
  if (lone_row && tracks[out_track][0] == 0) tracks[out_track][0] = 1;
  merge_axes(shape, tracks);
  if (lone_row) shape[0] /= 2;
}

/// A GPU's unit stores 16 bytes at once. With longer groups, each store of a plane would leave gaps
/// in the 32-byte sectors that it touches.
void Geometry::fit_groups_to_a_store(DType dtype) {
  if (grouping.least_size == 0 || tracks[out_track].back() != 1) return;
  grouping.size = std::clamp(16 / size_of(dtype), grouping.least_size, grouping.size);
}

void Geometry::swap_axes(std::size_t a, std::size_t b) {
  std::swap(shape[a], shape[b]);
  for (Dims& strides : tracks) std::swap(strides[a], strides[b]);
}

bool Geometry::can_group_on(const Job& job, std::size_t axis) const {
  std::size_t track = position_track;
  for (const Walk& walk : job.recipe.walks) {
    const Dims& strides = tracks[++track];
    if (walk.shared_by_group && (strides[axis] != 0 || strides.back() != 0)) return false;
  }
  return grouping.size != 0 && tracks[position_track][axis] == 1 && job.where.index == nullptr;
}

int Geometry::band_on(const Job& job, std::size_t axis) const {
  const int size = grouping.size;
  if (size == 0 || grouping.steps != 1 || shape[axis] < size || pitch() == 0 ||
      !can_group_on(job, axis))
    return 0;
  if (keeps_step(axis, size)) {
    // These keep the segments long enough to fill a cube, and few enough for a grid's z.
    constexpr u64 longest_pitch = segment_length >> 8;
    constexpr u64 longest_span = segment_length << 15;
    return pitch() <= longest_pitch && static_cast<u64>(shape.back()) <= longest_span / pitch()
               ? size
               : 0;
  }
  // A staggered group's inputs would lie in different rows for each unit.
  const bool reads_rows = !std::ranges::all_of(job.recipe.walks, &Walk::shared_by_group);
  // A band costs one group more than it stores, but more rows at once would crowd the caches.
  constexpr int groups_in_band = 4;
  const u64 wide = u64{1} * size * groups_in_band;
  const bool items_fit = static_cast<u64>(shape.back()) * wide <= segment_length;
  return !reads_rows && size <= 16 && segments_spanned() == 1 && items_fit ? static_cast<int>(wide)
                                                                           : 0;
}

u64 Geometry::segments_spanned() const {
  if (shifted_within) return ceil_div(*shifted_within, segment_length);
  u64 last = first_position;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    last += static_cast<u64>((shape[axis] - 1) * tracks[position_track][axis]);
  }
  return 1 + (last / segment_length) - (first_position / segment_length);
}

bool Geometry::keeps_step(std::size_t group_axis, u64 size) const {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis != group_axis && (tracks[position_track][axis] & (size - 1)) != 0) return false;
  }
  return true;
}

u64 Geometry::rows() const {
  u64 count = 1;
  for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    if (band == 0 || axis + 2 != shape.size()) {
      count *= shape[axis];
    } else {
      count *= ceil_div((staggered() ? 0 : most_lead(band)) + shape[axis], band);
    }
  }
  return count;
}

u64 Geometry::segments() const {
  const u64 length = shape.back();
  if (grouping.size == 0) return ceil_div(length, segment_length);
  return std::min(segments_spanned(), 1 + ceil_div((length - 1) * pitch(), segment_length));
}

u64 Geometry::items() const {
  const u64 length = shape.back();
  if (grouping.size == 0) return std::min(length, segment_length);
  if (band != 0) return std::min(length, ceil_div(segment_length, pitch()));
  const u64 size = grouping.size;
  // Spaced groups are counted in whole tiles.
  const u64 extent = grouping.spaced ? size * grouping.pitch * grouping.steps : size;
  const u64 lead = keeps_step(shape.size() - 1, extent) ? most_lead(extent) : extent - 1;
  return std::min(ceil_div(lead + length, size), segment_length / size);
}

}  // namespace randjit::detail
