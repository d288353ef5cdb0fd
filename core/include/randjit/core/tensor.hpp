#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "randjit/core/dims.hpp"
#include "randjit/core/function_ref.hpp"
#include "randjit/core/scalar.hpp"

namespace randjit {

/// Where memory lives.
struct Place {
  enum class Kind : u8 { host, cuda };
  Kind kind = Kind::host;
  int ordinal = 0;

  static constexpr Place host() { return {}; }
  static constexpr Place cuda(int ordinal) { return {Kind::cuda, ordinal}; }
  bool operator==(const Place&) const = default;
  std::string to_string() const;
};

/// A range of bytes on a device. Copies share the allocation and keep it alive.
class Handle {
 public:
  Handle() = default;
  Handle(std::shared_ptr<void> memory, std::size_t size, Place place)
      : memory_(std::move(memory)), size_(size), place_(place) {}

  /// Memory that the caller owns and keeps alive.
  static Handle borrow(void* data, std::size_t size, Place place = Place::host());

  /// The `size` bytes from `offset` on.
  Handle slice(std::size_t offset, std::size_t size) const;

  void* data() const { return memory_.get(); }
  std::size_t size() const { return size_; }
  Place place() const { return place_; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
  Place place_;
};

/// What a tensor looks like, apart from its address. Strides count elements.
struct TensorSpec {
  DType dtype = DType::f32;
  Dims shape;
  Dims strides;

  static TensorSpec dense(DType dtype, const Dims& shape) {
    return {dtype, shape, dense_strides(shape)};
  }
  bool operator==(const TensorSpec&) const = default;
};

/// A borrowed, strided view of memory. Strides may be negative, and zero in an input.
class TensorRef {
 public:
  /// A dense row-major tensor at the start of `handle`.
  TensorRef(const Handle& handle, DType dtype, const Dims& shape);
  /// Element [0, ..., 0] lies `offset` elements into `handle`, and all must lie within it.
  TensorRef(const Handle& handle, DType dtype, const Dims& shape, const Dims& strides,
            i64 offset = 0);
  /// `data` points at element [0, ..., 0]. The caller vouches for the memory's extent.
  TensorRef(void* data, const TensorSpec& spec, Place place = Place::host());

  /// A host container of elements, such as a `std::vector`, as a dense tensor.
  template <class Container>
  static TensorRef of(Container& values, const Dims& shape) {
    using T = std::remove_cvref_t<decltype(*values.data())>;
    const auto memory = Handle::borrow(const_cast<T*>(values.data()), values.size() * sizeof(T));
    return {memory, dtype_of<T>(), shape};
  }
  template <class Container>
  static TensorRef of(Container& values) {
    return of(values, {static_cast<i64>(values.size())});
  }

  void* data() const { return data_; }
  const TensorSpec& spec() const { return spec_; }
  DType dtype() const { return spec_.dtype; }
  const Dims& shape() const { return spec_.shape; }
  const Dims& strides() const { return spec_.strides; }
  std::size_t rank() const { return spec_.shape.size(); }
  Place place() const { return place_; }
  /// The number of elements.
  i64 size() const { return size_; }

  /// The view with its axes reversed.
  TensorRef transposed() const;
  /// The box of `shape` whose first element is at `start`.
  TensorRef box(const Dims& start, const Dims& shape) const;
  /// The view stretched to `shape` by NumPy's rules. Errors call it `argument`.
  TensorRef broadcast_to(const Dims& shape, std::string_view argument = "tensor") const;

  /// The bytes from its lowest element to its highest.
  Handle extent() const;
  /// The same view of a copy of `extent()`.
  TensorRef within(const Handle& copy) const;
  /// The element of a host tensor that lies `offset` elements from the first, by its strides.
  Scalar at_offset(i64 offset) const;

  /// Visits a host tensor's elements in row-major order, in as few runs of bytes as it can.
  void for_each_run(FunctionRef<void(std::span<const std::byte>)> visit) const;
  /// A host tensor's elements in row-major order.
  std::vector<f64> numbers() const;

  /// False if the views lie apart, or interleave as two columns of a matrix do.
  bool may_share_memory(const TensorRef& other) const;

 private:
  void* data_;
  TensorSpec spec_;
  Place place_;
  i64 size_;
};

/// Rejects an output in which two elements could share an address.
void require_no_self_overlap(const TensorSpec& spec, std::string_view argument);

/// Rejects a box of `shape` at `start` that does not lie within `outer`.
void require_box_within(const Dims& outer, const Dims& start, const Dims& shape);

}  // namespace randjit
