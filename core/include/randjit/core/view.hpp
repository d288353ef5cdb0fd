#pragma once

#include <memory>

#include "randjit/core/value.hpp"

namespace randjit {

namespace detail {
struct ViewLayout;
}

/// A tensor inside a kernel, indexed by row-major position whatever its strides. Indices are u64.
/// In a checked launch, stray loads give zero and stray stores vanish.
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
