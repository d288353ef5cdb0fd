#pragma once

#include <memory>

#include "randjit/core/value.hpp"

namespace randjit {

namespace detail {
struct ViewLayout;
}

/// A tensor inside a kernel, indexed by row-major position whatever its strides. Indices are
/// integers of any type. In a checked launch, stray loads give zero and stray stores vanish.
class Input {
 public:
  explicit Input(std::shared_ptr<const detail::ViewLayout> layout) : layout_(std::move(layout)) {}

  DType dtype() const;
  std::size_t rank() const;
  /// The number of elements.
  Value len() const;
  Value shape(std::size_t axis) const;

  Value load(Value index) const;
  /// The `width` elements from `index * width` on. A last, partial line is checked per element.
  Line load_line(Value index, int width) const;

 protected:
  const detail::ViewLayout& layout() const { return *layout_; }

 private:
  std::shared_ptr<const detail::ViewLayout> layout_;
};

/// A tensor that a kernel may also write.
class Output : public Input {
 public:
  using Input::Input;

  void store(Value index, Value value) const;
  /// Writes the elements from `index * line.size()` on.
  void store_line(Value index, const Line& line) const;

  // Updates of 32-bit and 64-bit integers that any number of units may make at once, as long as all
  // make the same kind. They return nothing, since the old value would depend on the units' order.
  void atomic_add(Value index, Value value) const;
  void atomic_min(Value index, Value value) const;
  void atomic_max(Value index, Value value) const;
  void atomic_and(Value index, Value value) const;
  void atomic_or(Value index, Value value) const;
  void atomic_xor(Value index, Value value) const;
};

/// An array that the units of one cube share. It holds zeros when the cube starts, and is always
/// checked. Between two calls of `sync_cube`, no unit may write what another reads or writes.
class SharedMemory : public Output {
 public:
  SharedMemory(DType dtype, i64 length);
};

/// An Input that must hold `T`.
template <class T>
class In : public Input {
 public:
  using Input::Input;
};

/// An Output that must hold `T`.
template <class T>
class Out : public Output {
 public:
  using Output::Output;
};

}  // namespace randjit
