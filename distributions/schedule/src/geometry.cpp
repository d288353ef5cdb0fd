#include "geometry.hpp"

#include "randjit/core/detail/fail.hpp"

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

/// Where errors count the output's elements from. Null if from its own start.
const Window* counted_window(const FillJob& job) {
  return job.counted_in != nullptr ? job.counted_in : job.window;
}

bool is_the_output(const Operand& operand, const TensorRef& out) {
  const bool is_memory =
      operand.kind == Operand::Kind::tensor || operand.kind == Operand::Kind::table;
  return is_memory && operand.word == std::bit_cast<u64>(out.data());
}

}  // namespace

Operand Operand::tensor(const TensorRef& tensor, const TensorRef& out, std::string_view argument) {
  const TensorRef view = tensor.broadcast_to(out.shape(), argument);
  if (view.size() != 0 && view.place() != out.place()) {
    reject("{} is in memory on {}; it must be with the output, on {}", argument,
           view.place().to_string(), out.place().to_string());
  }
  if (view.may_share_memory(out)) {
    bool same = view.data() == out.data() && view.dtype() == out.dtype();
    for (std::size_t axis = 0; axis < out.rank(); ++axis) {
      same = same && (out.shape()[axis] == 1 || view.strides()[axis] == out.strides()[axis]);
    }
    if (!same) {
      reject("{} shares memory with the output; it must be the output itself or lie apart from it",
             argument);
    }
  }
  return {Kind::tensor, view.dtype(), std::bit_cast<u64>(view.data()), view.strides()};
}

Dims position_strides(const FillJob& job) {
  const Dims& shape = job.out.shape();
  if (job.index != nullptr) {
    if (job.window != nullptr) reject("both index and a window are given; give one of them");
    if (!is_integer(job.index->dtype())) {
      reject("index has dtype {}; it must hold integers", name_of(job.index->dtype()));
    }
    return Dims::filled(shape.size(), 0);
  }
  if (job.window != nullptr) {
    element_count(job.window->global_shape, "global_shape");
    require_box_within(job.window->global_shape, job.window->start, shape);
  }
  Dims strides = dense_strides(job.window != nullptr ? job.window->global_shape : shape);
  for (std::size_t axis = 0; axis < job.batch_rank; ++axis) strides[axis] = 0;
  return strides;
}

const Dims& counted_shape(const FillJob& job) {
  const Window* window = counted_window(job);
  return window != nullptr ? window->global_shape : job.out.shape();
}

Geometry::Geometry(const DeviceProperties& device, const FillJob& job, PreparedPass::Goal purpose,
                   std::pmr::memory_resource* memory)
    : shape(job.out.shape()),
      tracks(memory),
      goal(purpose),
      grouping(purpose == PreparedPass::Goal::write ? job.recipe.grouping() : Grouping{}) {
  require_no_self_overlap(job.out.spec(), "the output");
  tracks.reserve(4 + std::ranges::count_if(job.operands, &Operand::has_strides));
  tracks.push_back(job.out.strides());
  tracks.push_back(position_strides(job));
  for (std::size_t axis = 0; job.window != nullptr && axis < shape.size(); ++axis) {
    first_position += static_cast<u64>(job.window->start[axis] * tracks[position_track][axis]);
  }
  if (job.shifting != nullptr && job.window != nullptr) {
    shifted_within = element_count(job.window->global_shape);
  }
  for (const Operand& operand : job.operands) {
    if (operand.has_strides()) tracks.push_back(operand.strides);
    in_place = in_place || is_the_output(operand, job.out);
  }
  if (job.index != nullptr) tracks.push_back(Operand::tensor(*job.index, job.out, "index").strides);
  if (job.counted_in != nullptr || job.index != nullptr || job.batch_rank != 0)
    add_number_track(job);
  merge(job);

  const std::size_t last = shape.size() - 1;
  const std::size_t along = row_axis(shape, tracks[out_track], grouping);
  swap_axes(along, last);

  // Merging gave a single element unit strides, but its key should be read as a dense fill's is.
  std::size_t track = position_track;
  for (const Operand& operand : job.operands) {
    if (operand.has_strides()) ++track;
    if (operand.has_strides() && operand.shared_by_group && job.out.rank() == 0)
      tracks[track].back() = 0;
  }
  if (can_group_on(job, last)) {
    if (is_gpu(device)) fit_groups_to_a_store(job.out.dtype());
    return;
  }
  if (along != last) band = band_on(job, along);
  if (band != 0) {
    swap_axes(along, last - 1);
  } else {
    grouping = {};
  }
}

void Geometry::add_number_track(const FillJob& job) {
  const Window* window = counted_window(job);
  Dims strides = dense_strides(counted_shape(job));
  first_number = 0;
  for (std::size_t axis = 0; window != nullptr && axis < strides.size(); ++axis) {
    *first_number += static_cast<u64>(window->start[axis] * strides[axis]);
  }
  while (strides.size() > shape.size()) strides.pop_back();
  tracks.push_back(strides);
}

/// A batch of one row, with operands for each row, keeps the kernel of a larger batch.
void Geometry::merge(const FillJob& job) {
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

bool Geometry::can_group_on(const FillJob& job, std::size_t axis) const {
  std::size_t track = position_track;
  for (const Operand& operand : job.operands) {
    if (!operand.has_strides()) continue;
    const Dims& strides = tracks[++track];
    if (operand.shared_by_group && (strides[axis] != 0 || strides.back() != 0)) return false;
  }
  return tracks[position_track][axis] == 1 && job.index == nullptr;
}

int Geometry::band_on(const FillJob& job, std::size_t axis) const {
  const int size = grouping.size;
  if (size == 0 || grouping.steps != 1 || shape[axis] < size || pitch() == 0 ||
      !can_group_on(job, axis))
    return 0;
  if (keeps_step(axis)) {
    // These keep the segments long enough to fill a cube, and few enough for a grid's z.
    constexpr u64 longest_pitch = segment_length >> 8;
    constexpr u64 longest_span = segment_length << 15;
    return pitch() <= longest_pitch && static_cast<u64>(shape.back()) <= longest_span / pitch()
               ? size
               : 0;
  }
  // A staggered group's operands would lie in different rows for each unit.
  const bool reads_rows = std::ranges::any_of(job.operands, [](const Operand& operand) {
    return operand.has_strides() && !operand.shared_by_group;
  });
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

bool Geometry::keeps_step(std::size_t group_axis) const {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis != group_axis && (tracks[position_track][axis] & (grouping.size - 1)) != 0)
      return false;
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
  const u64 lead = keeps_step(shape.size() - 1) ? most_lead(size) : size - 1;
  return std::min(ceil_div(lead + length, size), segment_length / size);
}

}  // namespace randjit::detail
