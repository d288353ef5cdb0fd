#include "geometry.hpp"

#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {
namespace {

/// Shorter rows would leave most lanes idle, so units run along another axis.
constexpr i64 shortest_row = 16;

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

/// The axis that units run along. The last is best, since neighbours there share their blocks.
std::size_t row_axis(const Dims& shape, const Dims& strides, const Grouping& grouping) {
  const std::size_t last = shape.size() - 1;
  // Storing across a transposed output costs more than not sharing, unless an engine must replay.
  const std::size_t dense = std::ranges::find(strides, 1) - strides.begin();
  if (dense < last && shape[dense] >= shortest_row && grouping.steps == 1) return dense;
  const std::size_t longest = std::ranges::max_element(shape) - shape.begin();
  return shape[last] < shortest_row && shape[longest] >= shortest_row ? longest : last;
}

bool is_the_output(const Operand& operand, const TensorRef& out) {
  return operand.kind == Operand::Kind::tensor && operand.word == std::bit_cast<u64>(out.data());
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

Geometry::Geometry(const FillJob& job, std::pmr::memory_resource* memory)
    : shape(job.out.shape()), tracks(memory), grouping(job.recipe.grouping()) {
  require_no_self_overlap(job.out.spec(), "the output");
  tracks.reserve(3 + std::ranges::count_if(job.operands, &Operand::has_strides));
  tracks.push_back(job.out.strides());
  tracks.push_back(position_strides(job));
  for (std::size_t axis = 0; job.window != nullptr && axis < shape.size(); ++axis) {
    first_position += static_cast<u64>(job.window->start[axis] * tracks[position_track][axis]);
  }
  for (const Operand& operand : job.operands) {
    if (operand.has_strides()) tracks.push_back(operand.strides);
    in_place = in_place || is_the_output(operand, job.out);
  }
  if (job.index != nullptr) tracks.push_back(Operand::tensor(*job.index, job.out, "index").strides);
  if (job.out.size() == 0) shape = Dims::filled(shape.size(), 1);
  merge_axes(shape, tracks);

  const std::size_t along = row_axis(shape, tracks[out_track], grouping);
  std::swap(shape[along], shape.back());
  for (Dims& strides : tracks) std::swap(strides[along], strides.back());

  bool groups = tracks[position_track].back() == 1 && job.index == nullptr;
  std::size_t track = position_track;
  for (const Operand& operand : job.operands) {
    if (!operand.has_strides()) continue;
    i64& stride = tracks[++track].back();
    if (!operand.shared_by_group) continue;
    // Merging gave a single element unit strides, but its key should be read as a dense fill's is.
    if (shape.back() == 1) stride = 0;
    groups = groups && stride == 0;
  }
  if (!groups) grouping = {};
}

u64 Geometry::rows() const {
  u64 count = 1;
  for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) count *= shape[axis];
  return count;
}

u64 Geometry::segments() const {
  const u64 length = shape.back();
  if (grouping.size == 0) return ceil_div(length, segment_length);
  u64 last = first_position;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    last += static_cast<u64>((shape[axis] - 1) * tracks[position_track][axis]);
  }
  return 1 + std::min((last / segment_length) - (first_position / segment_length),
                      ceil_div(length - 1, segment_length));
}

u64 Geometry::items() const {
  const u64 length = shape.back();
  if (grouping.size == 0) return std::min(length, segment_length);
  const u64 size = grouping.size;
  bool in_step = true;
  for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    in_step = in_step && (static_cast<u64>(tracks[position_track][axis]) & (size - 1)) == 0;
  }
  const u64 lead = in_step ? first_position & (size - 1) : size - 1;
  return std::min(ceil_div(lead + length, size), segment_length / size);
}

}  // namespace randjit::detail
