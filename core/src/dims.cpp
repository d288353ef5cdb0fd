#include "randjit/core/dims.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "randjit/core/detail/fail.hpp"

namespace randjit {

using detail::reject;

Dims Dims::filled(std::size_t rank, i64 value) {
  Dims dims;
  while (dims.size() < rank) dims.push_back(value);
  return dims;
}

void Dims::reject_rank() {
  reject("a shape has more than {0} axes; at most {0} are allowed", max_rank);
}

std::string Dims::to_string() const { return fmt::format("[{}]", fmt::join(*this, ", ")); }

i64 element_count(const Dims& shape, std::string_view argument) {
  // Empty axes are left out of the product, so that strides fit even when there are no elements.
  i64 count = 1;
  bool empty = false;
  for (const i64 extent : shape) {
    if (extent < 0) reject("{} is {}; extents must be 0 or more", argument, shape.to_string());
    empty = empty || extent == 0;
    if (extent != 0 && (__builtin_mul_overflow(count, extent, &count) || count > max_elements)) {
      reject("{} is {}, which is too large; at most 2^60 elements are allowed", argument,
             shape.to_string());
    }
  }
  return empty ? 0 : count;
}

Dims dense_strides(const Dims& shape) {
  element_count(shape);
  Dims strides = shape;
  i64 stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<i64>(shape[axis], 1);
  }
  return strides;
}

void merge_axes(Dims& shape, std::span<Dims> strides) {
  std::size_t kept = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const bool joins = kept > 0 && std::ranges::all_of(strides, [&](const Dims& steps) {
                         return steps[kept - 1] == steps[axis] * shape[axis];
                       });
    if (joins) {
      shape[kept - 1] *= shape[axis];
    } else {
      shape[kept++] = shape[axis];
    }
    for (Dims& steps : strides) steps[kept - 1] = steps[axis];
  }
  const auto cut = [&](Dims& dims) {
    while (dims.size() > kept) dims.pop_back();
    if (kept == 0) dims.push_back(1);
  };
  cut(shape);
  for (Dims& steps : strides) cut(steps);
}

}  // namespace randjit
