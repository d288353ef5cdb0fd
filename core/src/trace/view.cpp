#include "randjit/core/view.hpp"

#include "randjit/core/detail/fail.hpp"
#include "view_layout.hpp"

namespace randjit {
namespace {

using detail::Run;
using detail::ViewLayout;

bool is_one_run(const ViewLayout& view) { return view.merged_shape.size() == 1; }

/// A run whose element `position` is the view's. Unless the view is one run, only that one is.
Run run_through(const ViewLayout& view, Value position) {
  if (is_one_run(view)) {
    return {view.buffer,  0,          view.merged_strides[0], cast(position.type(), view.len),
            view.checked, view.shared};
  }
  Value offset = 0;
  for (std::size_t axis = view.merged_shape.size(); axis-- > 1;) {
    const Value outer = position / view.merged_shape[axis];
    offset = offset + ((position - outer * view.merged_shape[axis]) * view.merged_strides[axis]);
    position = outer;
  }
  return {view.buffer, offset + (position * view.merged_strides[0]), 0, view.len, view.checked};
}

/// A negative index becomes one far out of bounds.
Value first_position(const ViewLayout& view, Value line_index, i64 width) {
  if (!is_integer(line_index.type())) {
    detail::reject("an index has type {}; it must be an integer", name_of(line_index.type()));
  }
  if (width < 1 || width > detail::max_line_width) {
    detail::reject("a line's width is {}; it must be from 1 to {}", width, detail::max_line_width);
  }
  const bool is_short = view.shared && width == 1 && size_of(line_index.type()) <= 4;
  return cast(is_short ? DType::u32 : DType::u64, line_index) * width;
}

void atomic(const ViewLayout& view, detail::Combine combine, Value index, Value value) {
  if (!is_integer(view.dtype) || size_of(view.dtype) < 4) {
    detail::reject("atomic_{} got memory of {}; it takes u32, i32, u64 or i64", name_of(combine),
                   name_of(view.dtype));
  }
  const Value position = first_position(view, index, 1);
  run_through(view, position).atomic(combine, position, value);
}

std::shared_ptr<const ViewLayout> declare_shared(DType dtype, i64 length) {
  if (length < 1 || length > i64{1} << 30) {
    detail::reject("shared memory has a length of {}; it must be at least 1, and fit {} bytes",
                   length, portable_shared_bytes);
  }
  const u32 number = detail::Builder::current().add_shared({dtype, static_cast<u32>(length)});
  const Value len = constant(DType::u64, length);
  return std::make_shared<const ViewLayout>(
      ViewLayout{number, dtype, true, true, len, {len}, {len}, {1}});
}

}  // namespace

DType Input::dtype() const { return layout_->dtype; }
std::size_t Input::rank() const { return layout_->shape.size(); }
Value Input::len() const { return layout_->len; }

Value Input::shape(std::size_t axis) const {
  if (axis >= rank()) detail::reject("axis is {}; it must be below the rank, {}", axis, rank());
  return layout_->shape[axis];
}

Value Input::load(Value index) const { return load_line(index, 1)[0]; }

Line Input::load_line(Value index, int width) const {
  const Value first = first_position(layout(), index, width);
  if (is_one_run(layout())) return run_through(layout(), first).load(first, width);
  Line line;
  for (int n = 0; n < width; ++n) {
    line.push_back(run_through(layout(), first + n).load(first + n, 1)[0]);
  }
  return line;
}

void Output::store(Value index, Value value) const { store_line(index, {value}); }

void Output::store_line(Value index, const Line& line) const {
  const Value first = first_position(layout(), index, std::ssize(line));
  if (is_one_run(layout())) {
    run_through(layout(), first).store(first, line);
    return;
  }
  for (std::size_t n = 0; n < line.size(); ++n) {
    run_through(layout(), first + n).store(first + n, std::span(line).subspan(n, 1));
  }
}

void Output::atomic_add(Value index, Value value) const {
  atomic(layout(), detail::Combine::add, index, value);
}
void Output::atomic_min(Value index, Value value) const {
  atomic(layout(), detail::Combine::min, index, value);
}
void Output::atomic_max(Value index, Value value) const {
  atomic(layout(), detail::Combine::max, index, value);
}
void Output::atomic_and(Value index, Value value) const {
  atomic(layout(), detail::Combine::bit_and, index, value);
}
void Output::atomic_or(Value index, Value value) const {
  atomic(layout(), detail::Combine::bit_or, index, value);
}
void Output::atomic_xor(Value index, Value value) const {
  atomic(layout(), detail::Combine::bit_xor, index, value);
}

SharedMemory::SharedMemory(DType dtype, i64 length) : Output(declare_shared(dtype, length)) {}

}  // namespace randjit
