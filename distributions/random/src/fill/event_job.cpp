#include "event_job.hpp"

#include <cmath>

#include "job.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::detail {
namespace {

using Form = EventRecipe::Form;

/// Samplers count the components of a vector in u32.
constexpr i64 longest_vector = i64{1} << 31;

Dims without_last(Dims dims) {
  dims.pop_back();
  return dims;
}

Window checked_window(const Family& family, const TensorRef& out, const FillOptions& options) {
  if (family.spans_last_axis() && out.rank() == 0) {
    reject("shape is []; {} needs a last axis, which is one draw", family.name());
  }
  if (!options.window) return {out.shape(), Dims::filled(out.rank(), 0)};
  element_count(options.window->global_shape, "global_shape");
  require_box_within(options.window->global_shape, options.window->start, out.shape());
  return *options.window;
}

Form form_for(const EventSpec& spec, i64 length, const TensorRef& out, bool indexed) {
  if (indexed) return Form::indexed;
  if (spec.span == Span::whole) return Form::whole;
  // A lone draw would leave most SIMD lanes idle.
  const bool many_short = spec.span == Span::components && spec.sample_short &&
                          length <= spec.longest_short && out.rank() > 1;
  return many_short ? Form::whole : Form::elements;
}

/// The tensors that a unit reads along the draw that it makes.
u64 buffered_params(const Family& family, std::span<const ParamValue> params, Form form) {
  u64 mask = 0;
  if (form != Form::whole) return mask;
  for (std::size_t n = 0; n < params.size(); ++n) {
    const bool varies = family.spec().params[n].extent == Extent::element;
    if (varies && std::holds_alternative<TensorRef>(params[n])) mask |= u64{1} << n;
  }
  return mask;
}

TensorRef first_components(const TensorRef& tensor) {
  const TensorSpec spec{tensor.dtype(), without_last(tensor.shape()),
                        without_last(tensor.strides())};
  return {tensor.data(), spec, tensor.place()};
}

/// The one vector or matrix that is given, or nothing if the family has none.
std::optional<std::size_t> given_array(const Family& family, std::span<const ParamValue> params) {
  std::optional<std::size_t> found;
  int declared = 0;
  int given = 0;
  for (std::size_t n = 0; n < params.size(); ++n) {
    if (family.spec().params[n].rank() == 0) continue;
    ++declared;
    if (!std::holds_alternative<TensorRef>(params[n])) continue;
    ++given;
    found = n;
  }
  if (declared == 0 || given == 1) return found;
  std::vector<std::string_view> names;
  for (const Param& param : family.spec().params) {
    if (param.rank() > 0) names.emplace_back(param.name);
  }
  reject("{} got {} of {}; give exactly one, as an array", family.name(), given, comma_list(names));
}

}  // namespace

Dims shape_to_trace(const Distribution& distribution) {
  const Family& family = distribution.family();
  Dims shape = family.example_shape(1024);
  if (!family.spec().event) return shape;
  const std::size_t own_axes = family.spans_last_axis() ? 1 : 0;
  for (std::size_t n = 0; n < distribution.params().size(); ++n) {
    const auto* tensor = std::get_if<TensorRef>(&distribution.params()[n]);
    const auto* number = std::get_if<Scalar>(&distribution.params()[n]);
    const Param& param = family.spec().params[n];
    if (number != nullptr && param.optional && number->fits(DType::i64)) {
      shape = {static_cast<i64>(number->bits_as(DType::i64))};
    }
    const std::size_t axes = param.rank() > 0 ? param.rank() : own_axes;
    if (tensor == nullptr || tensor->rank() < axes) continue;
    i64 length = shape.back();
    if (param.rank() > 0) length = tensor->shape().back();
    if (tensor->rank() > axes) {
      shape = Dims(std::span(tensor->shape().begin(), tensor->rank() - axes + own_axes));
    }
    if (own_axes == 1) shape.back() = length;
  }
  return shape;
}

EventJob::EventJob(const Family& family, std::span<const ParamValue> params, const TensorRef& out,
                   const FillOptions& options)
    : family_(family),
      params_(params),
      out_(out),
      options_(options),
      window_(checked_window(family, out, options)),
      length_(find_length()),
      form_(form_for(*family.spec().event, length_, out, options.index.has_value())),
      buffered_(buffered_params(family, params, form_)),
      recipe_(family, options.engine, out.dtype(), form_, buffered_),
      items_(out) {
  require_no_self_overlap(out.spec(), "the output");
  require_matching_length();
  require_index_for_each_component();
  if (!recipe_.writes_output()) return;
  items_ = out.size() == 0 ? out : first_components(out);
}

i64 EventJob::find_length() {
  if (const auto number = given_array(family_, params_)) {
    const Param& param = family_.spec().params[*number];
    const TensorRef view =
        broadcast_param(family_, param, std::get<TensorRef>(params_[*number]), out_.shape(), {});
    const i64 length = view.shape().back();
    if ((length == 0 && out_.size() != 0) || length > longest_vector) {
      reject("{}: {} has a last axis of {}; it must be from 1 to 2^31", family_.name(), param.name,
             length);
    }
    table_.emplace(family_, param, view, out_.dtype());
    return length;
  }
  if (std::holds_alternative<TensorRef>(params_[0])) {
    reject("{}: {} is an array; it must be a number", family_.name(),
           family_.spec().params[0].name);
  }
  const Scalar length = *number_in(params_[0]);
  return std::isnan(length.real()) ? window_.global_shape.back()
                                   : static_cast<i64>(length.bits_as(DType::i64));
}

void EventJob::require_matching_length() const {
  if (family_.spans_last_axis() && !options_.index && window_.global_shape.back() != length_) {
    reject("{}: {} is {}; its last axis must be {}, the length of one draw", family_.name(),
           options_.window ? "global_shape" : "shape", window_.global_shape.to_string(), length_);
  }
  if (family_.spec().event->gives_indices && length_ > 0 &&
      static_cast<u64>(length_ - 1) > largest_whole(out_.dtype())) {
    reject("{}: dtype is {}; it must hold every number from 0 to {}", family_.name(),
           name_of(out_.dtype()), length_ - 1);
  }
}

void EventJob::require_index_for_each_component() const {
  if (!options_.index || !family_.spans_last_axis() || out_.shape().back() < 2) return;
  if (options_.index->broadcast_to(out_.shape(), "index").strides().back() != 0) return;
  reject(
      "{}: index has shape {}, so it gives one position to all of the last axis, but it names "
      "single "
      "components; for a draw for each id, pass the keys from key.fold_in(ids) and no index",
      family_.name(), options_.index->shape().to_string());
}

const Window* EventJob::window() const {
  // Counters number the draws that span an axis. With an index, the driver rejects the window.
  const bool needed = !family_.spans_last_axis() || options_.index;
  return needed && options_.window ? &*options_.window : nullptr;
}

/// Axes that `strides` leaves out do not count.
Operand EventJob::counter(u64 first, Dims strides) const {
  while (strides.size() < items_.rank()) strides.push_back(0);
  return {Operand::Kind::counter, DType::u64, first, strides};
}

Operand EventJob::draw_counter(std::size_t batch_rank) const {
  if (batch_rank == out_.rank()) {
    reject("key has a key for each element; {} takes at most one for each draw", family_.name());
  }
  Dims strides = dense_strides(without_last(window_.global_shape));
  u64 first = 0;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (axis < batch_rank) strides[axis] = 0;
    first += static_cast<u64>(window_.start[axis] * strides[axis]);
  }
  return counter(first, strides);
}

void EventJob::add_operands(std::pmr::vector<Operand>& operands, std::size_t batch_rank) const {
  using Slot = EventRecipe::Slot;
  const auto number = [](i64 value) { return Operand::scalar(DType::u64, value); };
  operands.resize(Slot::first_param, number(0));
  operands[Slot::length] = number(length_);
  if (table_) {
    operands[Slot::table] = {Operand::Kind::table, table_->type()};
    operands[Slot::table_row] = counter(0, table_->strides());
  }
  if (family_.spans_last_axis() && !options_.index) {
    operands[Slot::draw] = draw_counter(batch_rank);
    operands[Slot::begin] = number(window_.start.back());
    operands[Slot::width] = number(out_.shape().back());
    operands[Slot::stride] = number(out_.strides().back());
    if (!recipe_.writes_output()) {
      operands[Slot::begin] = counter(window_.start.back(), {});
      operands[Slot::begin].strides.back() = 1;
    }
  }
  for (std::size_t n = 0; n < params_.size(); ++n) {
    const std::size_t end = operands.size() + EventRecipe::slots_per_param;
    if (is_number(family_.spec().params[n])) add_param(operands, n);
    operands.resize(end, number(0));
  }
}

std::vector<Shifting::Follower> EventJob::followers(std::span<const Operand> operands) const {
  using Slot = EventRecipe::Slot;
  if (!family_.spans_last_axis() || options_.index) return {};
  const auto along_draw = [&](i64 stride) {
    Dims strides = Dims::filled(out_.rank(), 0);
    strides.back() = stride;
    return strides;
  };
  Dims draw_strides = operands[Slot::draw].strides;
  if (draw_strides.size() < out_.rank()) draw_strides.push_back(0);
  std::vector<Shifting::Follower> all{{Slot::draw, draw_strides}, {Slot::begin, along_draw(1)}};
  for (std::size_t n = 0; n < params_.size(); ++n) {
    const Param& param = family_.spec().params[n];
    const auto* tensor = std::get_if<TensorRef>(&params_[n]);
    // The window cuts a parameter that covers whole draws.
    if (tensor == nullptr || !is_number(param) || tensor->rank() == 0 ||
        tensor->shape().back() != window_.global_shape.back()) {
      continue;
    }
    if (tensor->may_share_memory(out_)) {
      reject("{} shares memory with the output; with shifts it must not", param.name);
    }
    // A buffer's origin is in its second slot.
    const std::size_t slot =
        Slot::first_param + (n * EventRecipe::slots_per_param) + ((buffered_ >> n) & 1);
    all.push_back({slot, along_draw(tensor->strides().back())});
  }
  return all;
}

void EventJob::add_param(std::pmr::vector<Operand>& operands, std::size_t number) const {
  const Param& param = family_.spec().params[number];
  const auto* tensor = std::get_if<TensorRef>(&params_[number]);
  if (tensor == nullptr) {
    operands.push_back(operand_for(param, params_[number], out_));
    return;
  }
  const TensorRef view = broadcast_param(family_, param, *tensor, out_.shape(), &window_);
  Operand operand = Operand::tensor(view, out_, param.name);
  const i64 stride = operand.strides.empty() ? 0 : operand.strides.back();
  if (operand.strides.size() > items_.rank()) operand.strides.pop_back();
  if (((buffered_ >> number) & 1) == 0) {
    operands.push_back(operand);
    return;
  }
  operands.insert(operands.end(), {{Operand::Kind::table, operand.type, operand.word},
                                   counter(0, operand.strides),
                                   Operand::scalar(DType::u64, stride)});
}

}  // namespace randjit::detail
