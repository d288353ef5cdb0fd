// Lowers a family whose parameters or draws are arrays: checks the shapes, chooses what one unit
// makes, and declares the counters that number the draws.

#include <cmath>

#include "../engines/engines.hpp"
#include "event_sampling.hpp"
#include "event_table.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/detail/lower.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::detail {
namespace {

/// Samplers count the components of a vector in u32.
constexpr i64 longest_vector = i64{1} << 31;

Dims without_last(Dims dims) {
  dims.pop_back();
  return dims;
}

bool has_rows(const Param& param) { return param.rank() > 0 && param.extent != Extent::table; }

/// The one vector or matrix that is given, or nothing if the family has none.
std::optional<std::size_t> given_array(const Family& family, std::span<const ParamValue> params) {
  std::optional<std::size_t> found;
  int declared = 0;
  int given = 0;
  for (std::size_t n = 0; n < params.size(); ++n) {
    if (!has_rows(family.spec().params[n])) continue;
    ++declared;
    if (!std::holds_alternative<TensorRef>(params[n])) continue;
    ++given;
    found = n;
  }
  if (declared == 0 || given == 1) return found;
  std::vector<std::string_view> names;
  for (const Param& param : family.spec().params) {
    if (has_rows(param)) names.emplace_back(param.name);
  }
  reject("{} got {} of {}; give exactly one, as an array", family.name(), given, comma_list(names));
}

class EventLowering {
 public:
  EventLowering(Job& job, const Sampling& base, std::span<const ParamValue> params,
                Scratch& scratch)
      : job_(job),
        recipe_(job.recipe),
        out_(job.out),
        family_(*base.family),
        params_(params),
        scratch_(scratch),
        sampling_(scratch.make<EventSampling>(base)),
        window_(job.where.window != nullptr ? *job.where.window : Window::whole(out_.shape())) {}

  void lower() {
    if (family_.spans_last_axis() && out_.rank() == 0) {
      reject("shape is []; {} needs a last axis, which is one draw", family_.name());
    }
    window_.require_holds(out_.shape());
    if (family_.spans_last_axis()) sampling_.base.engine = for_whole_draws(sampling_.base.engine);
    const i64 length = declare_table();
    require_matching(length);
    require_index_for_each_component();
    sampling_.length = recipe_.inputs.number(DType::u64, length);

    job_.where.by_counters = family_.spans_last_axis() && job_.where.index == nullptr;
    makes_rows_ = recipe_.inputs.bake("whole", job_.where.by_counters && is_made_whole(length));
    if (job_.where.by_counters) declare_counters();
    declare_params();

    const EventSampling* sampling = &sampling_;
    if (makes_rows_) {
      const auto reaches = [&](i64 least) { return least != 0 && length >= least; };
      const EventSpec& spec = *family_.spec().event;
      recipe_.takes_notes = recipe_.inputs.bake("notes", reaches(spec.takes_notes_from));
      recipe_.fills_a_plane = recipe_.inputs.bake("planes", reaches(spec.fills_a_plane_from));
      recipe_.row = [=](const Site& at, const RowSink& sink) { sampling->row(at, sink); };
      return;
    }
    recipe_.element = [=](const Site& at) { return sampling->element(at); };
    if (family_.spans_last_axis()) return;
    recipe_.group = [=](const Group& group, std::span<const Site> sites) {
      return sampling->group(group, sites);
    };
    recipe_.grouping = grouping_for(sampling->base.engine, 4);
  }

 private:
  /// Returns the length of the vector, or of a draw if there is none.
  i64 declare_table() {
    const auto number = given_array(family_, params_);
    if (family_.spec().event->has_any_length) return declare_any_length();
    if (!number) return length_in_first_param();
    const Param& param = family_.spec().params[*number];
    const TensorRef view =
        broadcast_param(family_, param, std::get<TensorRef>(params_[*number]), out_.shape(), {});
    const i64 length = view.shape().back();
    if ((length == 0 && out_.size() != 0) || length > longest_vector) {
      reject("{}: {} has a last axis of {}; it must be from 1 to 2^31", family_.name(), param.name,
             length);
    }
    const auto& table = scratch_.make<EventTable>(family_, param, view, out_.dtype());
    sampling_.table = recipe_.inputs.table(table.type(), nullptr);
    sampling_.table_row = recipe_.counter(0, table.strides());
    const auto build = [&table](const Client& client, Handle into) {
      return table.build(client, std::move(into));
    };
    job_.tables.push_back({sampling_.table, table.rows(), table.bytes(), build});
    return length;
  }

  i64 declare_any_length() {
    if (job_.where.index != nullptr) {
      reject(
          "{} fills whole rows, so it takes no index; for a row for each id, pass the keys from "
          "key.fold_in(ids)",
          family_.name());
    }
    const i64 length = window_.global_shape.back();
    if (const auto fixed_table = family_.spec().event->fixed_table) {
      const std::span table = fixed_table(length);
      sampling_.table = detail::declare_table(job_, TensorRef::of(table), "a table", scratch_);
      sampling_.table_row = recipe_.inputs.constant(DType::u64, 0);
    }
    return length;
  }

  i64 length_in_first_param() const {
    if (std::holds_alternative<TensorRef>(params_[0])) {
      reject("{}: {} is an array; it must be a number", family_.name(),
             family_.spec().params[0].name);
    }
    const Scalar length = *number_in(params_[0]);
    return std::isnan(length.real()) ? window_.global_shape.back()
                                     : static_cast<i64>(length.bits_as(DType::i64));
  }

  void require_matching(i64 length) const {
    const Dims& global = window_.global_shape;
    if (family_.spans_last_axis() && job_.where.index == nullptr && global.back() != length) {
      reject("{}: {} is {}; its last axis must be {}, the length of one draw", family_.name(),
             job_.where.window != nullptr ? "global_shape" : "shape", global.to_string(), length);
    }
    if (family_.spec().event->gives_indices && length > 0 &&
        static_cast<u64>(length - 1) > largest_whole(out_.dtype())) {
      reject("{}: dtype is {}; it must hold every number from 0 to {}", family_.name(),
             name_of(out_.dtype()), length - 1);
    }
  }

  void require_index_for_each_component() const {
    const TensorRef* index = job_.where.index;
    if (index == nullptr || !family_.spans_last_axis() || out_.shape().back() < 2) return;
    if (index->broadcast_to(out_.shape(), "index").strides().back() != 0) return;
    reject(
        "{}: index has shape {}, so it gives one position to all of the last axis, but it names "
        "single components; for a draw for each id, pass the keys from key.fold_in(ids) and no "
        "index",
        family_.name(), index->shape().to_string());
  }

  bool is_made_whole(i64 length) const {
    const EventSpec& spec = *family_.spec().event;
    // A lone draw would leave most SIMD lanes idle.
    return spec.span == Span::whole ||
           (spec.sample_short && length <= spec.longest_short && out_.rank() > 1);
  }

  Dims along_draw(i64 stride) const {
    Dims strides = Dims::filled(out_.rank(), 0);
    strides.back() = stride;
    return strides;
  }

  void follow(Slot slot, const Dims& strides) {
    if (!job_.where.shifts.empty()) recipe_.followers.push_back({slot, strides});
  }

  void declare_counters() {
    if (job_.where.batch_rank == out_.rank()) {
      reject("key has a key for each element; {} takes at most one for each draw", family_.name());
    }
    Dims strides = dense_strides(without_last(window_.global_shape));
    u64 first = 0;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      if (axis < job_.where.batch_rank) strides[axis] = 0;
      first += static_cast<u64>(window_.start[axis] * strides[axis]);
    }
    sampling_.draw = recipe_.counter(first, strides);
    strides.push_back(0);
    follow(sampling_.draw, strides);

    const i64 begin = window_.start.back();
    sampling_.begin = makes_rows_ ? recipe_.inputs.number(DType::u64, begin)
                                  : recipe_.counter(begin, along_draw(1));
    follow(sampling_.begin, along_draw(1));
  }

  void declare_params() {
    using ParamSlots = EventSampling::ParamSlots;
    auto* slots = std::pmr::polymorphic_allocator<ParamSlots>(&scratch_).allocate(params_.size());
    sampling_.params = {slots, params_.size()};
    for (std::size_t n = 0; n < params_.size(); ++n) {
      const Param& param = family_.spec().params[n];
      ParamSlots& own = *std::construct_at(slots + n);
      if (param.extent == Extent::table)
        own = {declare_param(job_, param, params_[n], out_.dtype(), scratch_)};
      if (!is_number(param)) continue;
      const auto* tensor = std::get_if<TensorRef>(&params_[n]);
      own = tensor != nullptr
                ? declare_tensor(param, *tensor)
                : ParamSlots{declare_param(job_, param, params_[n], out_.dtype(), scratch_)};
    }
  }

  EventSampling::ParamSlots declare_tensor(const Param& param, const TensorRef& tensor) {
    const TensorRef view = readable_beside(
        broadcast_param(family_, param, tensor, out_.shape(), &window_), out_, param.name);
    EventSampling::ParamSlots slots;
    // A unit that makes a whole draw reads along it.
    if (makes_rows_ && param.extent == Extent::element) {
      slots = {recipe_.inputs.table(view.dtype(), view.data()), true,
               recipe_.counter(0, without_last(view.strides())),
               recipe_.inputs.number(DType::u64, view.strides().back())};
    } else {
      slots = {recipe_.each(view, param.name)};
    }
    // The window cuts a parameter that covers whole draws.
    if (job_.where.by_counters && !job_.where.shifts.empty() && tensor.rank() != 0 &&
        tensor.shape().back() == window_.global_shape.back()) {
      if (tensor.may_share_memory(out_)) {
        reject("{} shares memory with the output; with shifts it must not", param.name);
      }
      follow(slots.buffered ? slots.origin : slots.value, along_draw(tensor.strides().back()));
    }
    return slots;
  }

  Job& job_;
  Recipe& recipe_;
  const TensorRef& out_;
  const Family& family_;
  std::span<const ParamValue> params_;
  Scratch& scratch_;
  EventSampling& sampling_;
  /// The caller's, or the whole output.
  Window window_;
  bool makes_rows_ = false;
};

}  // namespace

void lower_event(Job& job, const Sampling& sampling, std::span<const ParamValue> params,
                 Scratch& scratch) {
  EventLowering(job, sampling, params, scratch).lower();
}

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
    if (tensor == nullptr || tensor->rank() < axes || param.extent == Extent::table) continue;
    i64 length = shape.back();
    if (param.rank() > 0) length = tensor->shape().back();
    if (tensor->rank() > axes) {
      shape = Dims(std::span(tensor->shape().begin(), tensor->rank() - axes + own_axes));
    }
    if (own_axes == 1) shape.back() = length;
  }
  return shape;
}

}  // namespace randjit::detail
