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
  if (is_one_run(view)) return {view.buffer, 0, view.merged_strides[0], view.len, view.checked};
  Value offset = 0;
  for (std::size_t axis = view.merged_shape.size(); axis-- > 1;) {
    const Value outer = position / view.merged_shape[axis];
    offset = offset + ((position - outer * view.merged_shape[axis]) * view.merged_strides[axis]);
    position = outer;
  }
  return {view.buffer, offset + (position * view.merged_strides[0]), 0, view.len, view.checked};
}

Value first_position(Value line_index, i64 width) {
  if (width < 1 || width > detail::max_line_width) {
    detail::reject("a line's width is {}; it must be from 1 to {}", width, detail::max_line_width);
  }
  return line_index.as(DType::u64) * width;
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
  const Value first = first_position(index, width);
  if (is_one_run(layout())) return run_through(layout(), first).load(first, width);
  Line line;
  for (int n = 0; n < width; ++n) {
    line.push_back(run_through(layout(), first + n).load(first + n, 1)[0]);
  }
  return line;
}

void Output::store(Value index, Value value) const { store_line(index, {value}); }

void Output::store_line(Value index, const Line& line) const {
  const Value first = first_position(index, std::ssize(line));
  if (is_one_run(layout())) {
    run_through(layout(), first).store(first, line);
    return;
  }
  for (std::size_t n = 0; n < line.size(); ++n) {
    run_through(layout(), first + n).store(first + n, std::span(line).subspan(n, 1));
  }
}

}  // namespace randjit
