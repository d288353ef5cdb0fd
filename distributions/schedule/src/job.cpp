// The parts of a job that a front end builds: walks, windows and tensors that may be read.

#include "randjit/distributions/detail/job.hpp"

#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/rehearsal.hpp"

namespace randjit {

void Window::require_holds(const Dims& shape) const {
  element_count(global_shape, "global_shape");
  require_box_within(global_shape, start, shape);
}

std::optional<Window> Window::from(const std::optional<Dims>& global_shape,
                                   const std::optional<Dims>& start) {
  if (global_shape) return Window{*global_shape, start.value_or(whole(*global_shape).start)};
  if (start) detail::reject("start is {}, with no global_shape; give both", start->to_string());
  return {};
}

namespace detail {

Slot Recipe::each(const TensorRef& tensor, std::string_view name, bool shared_by_group) {
  inputs.bake("each", shared_by_group);
  const Slot slot = inputs.table(tensor.dtype(), tensor.data());
  walks.push_back({slot, tensor, {}, name, shared_by_group});
  return slot;
}

Slot Recipe::counter(u64 first, const Dims& strides) {
  inputs.bake("counter", true);
  const Slot slot = inputs.number(DType::u64, first);
  walks.push_back({slot, {}, strides});
  return slot;
}

void Recipe::also_writes(const TensorRef& tensor) {
  inputs.bake("result", walks.size());
  walks.push_back(
      {inputs.output(tensor.dtype(), tensor.data()), tensor, {}, "an output", false, true});
}

void require_table_apart(const TensorRef& table, const TensorRef& out, std::string_view name) {
  if (table.may_share_memory(out)) {
    reject("{} shares memory with the output; a table must lie apart from it", name);
  }
}

Slot declare_table(Job& job, const TensorRef& table, std::string_view name, Scratch& scratch) {
  require_table_apart(table, job.out, name);
  const Slot slot = job.recipe.inputs.table(table.dtype(), table.data());
  if (table.place() == job.out.place() || table.size() == 0) return slot;
  if (table.place() != Place::host()) {
    reject("{} is in memory on {}; it must be on the host or with the output, on {}", name,
           table.place().to_string(), job.out.place().to_string());
  }
  const std::span bytes(static_cast<const std::byte*>(table.data()), table.extent().size());
  const auto upload = [bytes](const Client& client, Handle into) {
    if (into.size() == 0) into = client.device().scratch(bytes.size(), client.queue());
    if (!is_rehearsal(client)) client.write(into, bytes);
    return into;
  };
  job.tables.push_back({slot, scratch.make<TensorRef>(table), bytes.size(), upload});
  return slot;
}

TensorRef readable_beside(const TensorRef& tensor, const TensorRef& out,
                          std::string_view argument) {
  TensorRef view = tensor.broadcast_to(out.shape(), argument);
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
  return view;
}

TensorRef placeholder(const TensorSpec& spec, Place place) {
  // No process has memory this high, so it overlaps no real tensor.
  return {std::bit_cast<void*>(u64{1} << 62), spec, place};
}

}  // namespace detail
}  // namespace randjit
