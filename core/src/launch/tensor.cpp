#include "randjit/core/tensor.hpp"

#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/strides.hpp"

namespace randjit {
namespace {

using detail::reject;

/// The lowest and highest element offsets of a tensor that has elements.
struct Reach {
  i64 lowest = 0;
  i64 highest = 0;
};

Reach reach_of(const TensorSpec& spec) {
  Reach reach;
  for (std::size_t axis = 0; axis < spec.shape.size(); ++axis) {
    i64 span = 0;
    i64& end = spec.strides[axis] < 0 ? reach.lowest : reach.highest;
    if (__builtin_mul_overflow(spec.shape[axis] - 1, spec.strides[axis], &span) ||
        __builtin_add_overflow(end, span, &end) || end >= max_elements || end <= -max_elements) {
      reject("strides are {} for shape {}; a tensor may span at most 2^60 elements",
             spec.strides.to_string(), spec.shape.to_string());
    }
  }
  return reach;
}

void* advance(void* data, DType dtype, i64 elements) {
  const u64 bytes = static_cast<u64>(elements) * static_cast<u64>(size_of(dtype));
  return std::bit_cast<void*>(std::bit_cast<u64>(data) + bytes);
}

/// Whether the two keep to different parts of each `period` bytes.
bool take_turns(const TensorRef& a, const TensorRef& b, u64 period) {
  const auto [a_start, a_length] = detail::part_of_period(a, period);
  const auto [b_start, b_length] = detail::part_of_period(b, period);
  const u64 gap = (b_start + period - a_start) % period;
  return a_length <= gap && b_length <= period - gap;
}

}  // namespace

i64 detail::byte_step(const TensorRef& tensor, std::size_t axis) {
  return tensor.shape()[axis] == 1 ? 0 : std::abs(tensor.strides()[axis]) * size_of(tensor.dtype());
}

detail::PartOfPeriod detail::part_of_period(const TensorRef& tensor, u64 period) {
  u64 length = size_of(tensor.dtype());
  for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
    const u64 step = byte_step(tensor, axis);
    if (step % period != 0) length += step * (tensor.shape()[axis] - 1);
  }
  return {std::bit_cast<u64>(tensor.extent().data()) % period, length};
}

std::string Place::to_string() const {
  return kind == Kind::host ? "the host" : fmt::format("cuda:{}", ordinal);
}

Handle Handle::borrow(void* data, std::size_t size, Place place) {
  return {std::shared_ptr<void>(std::shared_ptr<void>(), data), size, place};
}

Handle Handle::slice(std::size_t offset, std::size_t size) const {
  if (offset > size_ || size > size_ - offset) {
    reject("a slice of {} bytes at offset {} must lie within the handle's {} bytes", size, offset,
           size_);
  }
  return {std::shared_ptr<void>(memory_, static_cast<std::byte*>(data()) + offset), size, place_};
}

TensorRef::TensorRef(void* data, const TensorSpec& spec, Place place)
    : data_(data), spec_(spec), place_(place), size_(element_count(spec.shape)) {
  if (spec.strides.size() != rank()) {
    reject("strides are {}; shape {} needs {} of them", strides().to_string(), shape().to_string(),
           rank());
  }
  if (size_ == 0) return;
  reach_of(spec);
  if (data == nullptr || (std::bit_cast<u64>(data) & (size_of(spec.dtype) - 1)) != 0) {
    reject("data is at address {}; {} elements need a nonzero multiple of {}", data,
           name_of(spec.dtype), size_of(spec.dtype));
  }
}

TensorRef::TensorRef(const Handle& handle, DType dtype, const Dims& shape)
    : TensorRef(handle, dtype, shape, dense_strides(shape)) {}

TensorRef::TensorRef(const Handle& handle, DType dtype, const Dims& shape, const Dims& strides,
                     i64 offset)
    : TensorRef(advance(handle.data(), dtype, offset), {dtype, shape, strides}, handle.place()) {
  if (size_ == 0) return;
  const Reach reach = reach_of(spec_);
  const auto capacity = static_cast<i64>(handle.size() / size_of(dtype));
  if (offset < -reach.lowest || offset >= capacity - reach.highest) {
    reject("shape {} with strides {} at offset {} must lie within the handle's {} {} elements",
           shape.to_string(), strides.to_string(), offset, capacity, name_of(dtype));
  }
}

TensorRef TensorRef::transposed() const {
  TensorSpec spec = spec_;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    spec.shape[axis] = shape()[rank() - 1 - axis];
    spec.strides[axis] = strides()[rank() - 1 - axis];
  }
  return {data_, spec, place_};
}

TensorRef TensorRef::box(const Dims& start, const Dims& shape) const {
  require_box_within(spec_.shape, start, shape);
  i64 offset = 0;
  if (element_count(shape) != 0) {
    for (std::size_t axis = 0; axis < rank(); ++axis) offset += start[axis] * strides()[axis];
  }
  return {advance(data_, dtype(), offset), {dtype(), shape, strides()}, place_};
}

TensorRef TensorRef::broadcast_to(const Dims& shape, std::string_view argument) const {
  Dims stretched = Dims::filled(shape.size(), 0);
  for (std::size_t back = 1; back <= rank(); ++back) {
    const i64 extent = spec_.shape[rank() - back];
    if (back > shape.size() || (extent != 1 && extent != shape[shape.size() - back])) {
      reject("{} has shape {}; it must broadcast to {}", argument, spec_.shape.to_string(),
             shape.to_string());
    }
    if (extent == shape[shape.size() - back])
      stretched[shape.size() - back] = strides()[rank() - back];
  }
  return {data_, {dtype(), shape, stretched}, place_};
}

void TensorRef::for_each_run(FunctionRef<void(std::span<const std::byte>)> visit) const {
  if (size_ == 0) return;
  Dims extents = shape();
  Dims steps = strides();
  merge_axes(extents, std::span(&steps, 1));
  const i64 size = size_of(dtype());
  const i64 length = steps.back() == 1 ? extents.back() : 1;
  for (i64 first = 0; first < size_; first += length) {
    i64 offset = 0;
    i64 rest = first;
    for (std::size_t axis = extents.size(); axis-- > 0; rest /= extents[axis]) {
      offset += (rest % extents[axis]) * steps[axis];
    }
    visit({static_cast<const std::byte*>(data_) + (offset * size),
           static_cast<std::size_t>(length * size)});
  }
}

std::vector<f64> TensorRef::numbers() const {
  std::vector<f64> all(size_);
  f64* next = all.data();
  const std::size_t size = size_of(dtype());
  for_each_run([&](std::span<const std::byte> run) {
    if (dtype() == DType::f64) {
      std::memcpy(std::exchange(next, next + (run.size() / size)), run.data(), run.size());
      return;
    }
    for (; !run.empty(); run = run.subspan(size)) {
      u64 bits = 0;
      std::memcpy(&bits, run.data(), size);
      *next++ =
          Scalar::from_bits(dtype(), dtype() == DType::boolean ? u64{bits != 0} : bits).real();
    }
  });
  return all;
}

bool TensorRef::may_share_memory(const TensorRef& other) const {
  if (size_ == 0 || other.size_ == 0 || place_ != other.place_) return false;
  const auto starts_before_end_of = [](const TensorRef& a, const TensorRef& b) {
    return std::less<>()(advance(a.data_, a.dtype(), reach_of(a.spec_).lowest),
                         advance(b.data_, b.dtype(), reach_of(b.spec_).highest + 1));
  };
  if (!starts_before_end_of(*this, other) || !starts_before_end_of(other, *this)) return false;
  i64 common_step = 0;
  for (const TensorRef* tensor : {this, &other}) {
    for (std::size_t axis = 0; axis < tensor->rank(); ++axis) {
      const i64 step = detail::byte_step(*tensor, axis);
      if (step != 0 && take_turns(*this, other, step)) return false;
      common_step = std::gcd(common_step, step);
    }
  }
  return common_step == 0 || !take_turns(*this, other, common_step);
}

Handle TensorRef::extent() const {
  if (size_ == 0) return Handle::borrow(data_, 0, place_);
  const auto [lowest, highest] = reach_of(spec_);
  return Handle::borrow(advance(data_, dtype(), lowest), (highest + 1 - lowest) * size_of(dtype()),
                        place_);
}

TensorRef TensorRef::within(const Handle& copy) const {
  return {copy, dtype(), shape(), strides(), size_ == 0 ? 0 : -reach_of(spec_).lowest};
}

Scalar TensorRef::at_offset(i64 offset) const {
  u64 bits = 0;
  std::memcpy(&bits, advance(data_, dtype(), offset), size_of(dtype()));
  return Scalar::from_bits(dtype(), dtype() == DType::boolean ? u64{bits != 0} : bits);
}

void require_no_self_overlap(const TensorSpec& spec, std::string_view argument) {
  if (element_count(spec.shape) == 0) return;
  // Each axis must step over everything that the finer axes reach. Slices and permutations of a
  // dense tensor always do; deciding for interleaved axes would be a knapsack problem.
  const std::size_t rank = spec.shape.size();
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (spec.shape[axis] == 1) continue;
    const i64 step = std::abs(spec.strides[axis]);
    i64 finer_reach = 0;
    for (std::size_t other = 0; other < rank; ++other) {
      if (other == axis || spec.shape[other] == 1) continue;
      const i64 other_step = std::abs(spec.strides[other]);
      if (other_step <= step) finer_reach += other_step * (spec.shape[other] - 1);
    }
    if (step <= finer_reach) {
      reject(
          "{} has shape {} and strides {}, so it may overlap itself; each stride must exceed "
          "the span of the axes with smaller strides",
          argument, spec.shape.to_string(), spec.strides.to_string());
    }
  }
}

void require_box_within(const Dims& outer, const Dims& start, const Dims& shape) {
  if (start.size() != outer.size() || shape.size() != outer.size()) {
    reject("start {} and shape {} must each have the {} axes of the global shape {}",
           start.to_string(), shape.to_string(), outer.size(), outer.to_string());
  }
  for (std::size_t axis = 0; axis < outer.size(); ++axis) {
    if (start[axis] < 0 || shape[axis] < 0 || start[axis] > outer[axis] - shape[axis]) {
      reject(
          "a window of shape {} at start {} must lie within the global shape {}; axis {} does not",
          shape.to_string(), start.to_string(), outer.to_string(), axis);
    }
  }
}

}  // namespace randjit
