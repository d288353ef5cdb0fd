#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <string>

#include "randjit/core/dtype.hpp"

namespace randjit {

inline constexpr std::size_t max_rank = 32;

/// A shape, strides or coordinates. Held inline, so that a launch allocates nothing.
class Dims {
 public:
  Dims() {}  // NOLINT(modernize-use-equals-default): `Dims{}` must not clear the spare entries.
  Dims(std::initializer_list<i64> values) : Dims(std::span(values.begin(), values.size())) {}
  explicit Dims(std::span<const i64> values) {
    for (const i64 value : values) push_back(value);
  }
  Dims(const Dims& other) { *this = other; }
  Dims& operator=(const Dims& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    size_ = other.size_;
    for (std::size_t axis = 0; axis < size_; ++axis) values_[axis] = other.values_[axis];
    return *this;
  }

  static Dims filled(std::size_t rank, i64 value);

  void push_back(i64 value) {
    if (size_ == max_rank) reject_rank();
    values_[size_++] = value;
  }
  void pop_back() { --size_; }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  i64 operator[](std::size_t axis) const { return values_[axis]; }
  i64& operator[](std::size_t axis) { return values_[axis]; }
  i64 back() const { return values_[size_ - 1]; }
  i64& back() { return values_[size_ - 1]; }
  const i64* begin() const { return values_.data(); }
  const i64* end() const { return values_.data() + size_; }

  bool operator==(const Dims& other) const {
    if (size_ != other.size_) return false;
    for (std::size_t axis = 0; axis < size_; ++axis) {
      if (values_[axis] != other.values_[axis]) return false;
    }
    return true;
  }

  /// As in `[2, 3]`.
  std::string to_string() const;

 private:
  [[noreturn]] static void reject_rank();

  std::size_t size_ = 0;
  std::array<i64, max_rank> values_;
};

/// A tensor holds at most this many elements, so positions stay below it.
inline constexpr i64 max_elements = i64{1} << 60;

/// The product of a shape. Rejects negative extents and more than `max_elements`, calling the
/// shape `argument` in the message.
i64 element_count(const Dims& shape, std::string_view argument = "shape");

/// The element strides of a dense row-major tensor.
Dims dense_strides(const Dims& shape);

/// Drops axes of extent 1 and joins neighbours that every one of `strides` steps through evenly.
/// The row-major order of elements is kept, and at least one axis remains.
void merge_axes(Dims& shape, std::span<Dims> strides);

}  // namespace randjit
