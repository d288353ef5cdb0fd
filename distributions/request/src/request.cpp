#include "randjit/distributions/request.hpp"

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/ir.hpp"
#include "randjit/distributions/defaults.hpp"
#include "randjit/distributions/detail/element.hpp"
#include "randjit/distributions/detail/kept_table.hpp"
#include "randjit/distributions/detail/lower.hpp"
#include "randjit/distributions/detail/prepared_job.hpp"
#include "randjit/distributions/event.hpp"

namespace randjit {
namespace {

using detail::reject;

/// The first of i64, u64 and f64 that holds every value as it was written.
DType common_type(const std::vector<Scalar>& values) {
  for (const DType type : {DType::i64, DType::u64}) {
    const auto holds = [&](Scalar value) { return !is_float(value.type()) && value.fits(type); };
    if (std::ranges::all_of(values, holds)) return type;
  }
  return DType::f64;
}

/// Adds the tensor's memory to `arrays`.
TensorRef to_tensor(const ParamArray& array, std::vector<Handle>& arrays) {
  const DType type = common_type(array.values);
  const auto words = std::make_shared<std::vector<u64>>();
  for (const Scalar value : array.values) words->push_back(value.bits_as(type));
  arrays.emplace_back(std::shared_ptr<void>(words, words->data()), words->size() * sizeof(u64),
                      Place::host());
  return {arrays.back(), type, array.shape};
}

std::vector<NamedParam> named_params(const Request& request, std::vector<Handle>& arrays) {
  std::vector<NamedParam> named;
  for (const auto& [name, value] : request.params) {
    if (const auto* array = std::get_if<ParamArray>(&value)) {
      named.push_back({name, to_tensor(*array, arrays)});
    } else if (const auto* tensor = std::get_if<OwnedTensor>(&value)) {
      arrays.push_back(tensor->memory);
      named.push_back({name, tensor->ref()});
    } else {
      named.push_back({name, std::get<Scalar>(value)});
    }
  }
  return named;
}

StreamCall foreign_call(const Request& request, std::span<const NamedParam> named) {
  StreamCall call = *request.foreign;
  if (request.engine != Request{}.engine) {
    reject("engine is {}; only the native stream has a choice of engines", name_of(request.engine));
  }
  if (!request.families.empty()) reject("families are given; only the native stream has them");
  if (request.key) reject("a native key is given; a foreign stream takes its own, in foreign.key");
  call.distribution = request.distribution;
  for (const auto& [name, value] : named) {
    const auto* tensor = std::get_if<TensorRef>(&value);
    call.params.push_back(
        {name, tensor != nullptr ? Setting::Data(*tensor) : std::get<Scalar>(value)});
  }
  return call;
}

/// `call` with each tensor parameter replaced by `change(tensor, parameter)`.
StreamCall with_tensors(StreamCall call,
                        FunctionRef<TensorRef(const TensorRef&, const Param&)> change) {
  for (auto& [name, value] : call.params) {
    if (auto* tensor = std::get_if<TensorRef>(&value)) *tensor = change(*tensor, {name});
  }
  return call;
}

Dims shape_of(const Request& request, const std::optional<Distribution>& distribution) {
  const Dims shape = request.shape  ? *request.shape
                     : distribution ? default_shape_for(*distribution)
                                    : Dims{};
  if (!request.shape && shape.empty()) reject("the shape is missing; give one such as 1024,1024");
  element_count(shape);
  return shape;
}

Window window_of(const Request& request, const Dims& shape) {
  const Window window =
      Window::from(request.global_shape, request.start).value_or(Window::whole(shape));
  window.require_holds(shape);
  return window;
}

}  // namespace

RequestedTensor::RequestedTensor(const Request& request)
    : key_(request.key.value_or(Key::from_seed(request.seed))),
      engine_(request.engine),
      table_(std::make_shared<detail::KeptTable>()) {
  const std::vector<NamedParam> named = named_params(request, arrays_);
  if (!request.foreign)
    distribution_ = parse_distribution(request.distribution, named, request.families);
  shape_ = shape_of(request, distribution_);
  window_ = window_of(request, shape_);
  if (request.foreign) {
    call_ = foreign_call(request, named);
    dtype_ = StreamTensor(*call_, request.dtype, window_.global_shape).dtype();
    return;
  }
  dtype_ = request.dtype ? *request.dtype : default_dtype_for(*distribution_);
  distribution_->family().validate(distribution_->params(), dtype_, element_count(shape_) != 0);
}

StreamState RequestedTensor::next_state() const {
  return call_ ? StreamTensor(*call_, dtype_, window_.global_shape).next_state() : StreamState{};
}

struct RequestPlan::State {
  Client client;
  void* out;
  /// The parameters on the device.
  std::vector<Handle> copies;
  detail::PreparedJob prepared;
};

void RequestPlan::run() const { state_->prepared.run(state_->client, state_->out); }

void RequestedTensor::fill(const Client& client, const TensorRef& out, const Dims& start) const {
  const RequestPlan plan = prepare(client, out, start, true);
  plan.run();
  // The kernel may still be reading memory that is about to be freed.
  if (!plan.state_->copies.empty() || plan.state_->prepared.has_table()) client.sync();
}

RequestPlan RequestedTensor::prepare(const Client& client, const TensorRef& out, const Dims& start,
                                     bool at_once) const {
  if (out.dtype() != dtype_) {
    reject("out has dtype {}; the request is for {}", name_of(out.dtype()), name_of(dtype_));
  }
  require_box_within(shape_, start, out.shape());
  Window window = window_;
  for (std::size_t axis = 0; axis < start.size(); ++axis) window.start[axis] += start[axis];

  std::vector<Handle> copies;
  const auto on_device = [&](const TensorRef& tensor) { return client.to_device(tensor, copies); };
  const auto part_on_device = [&](const TensorRef& tensor, const Param& param) {
    if (call_) return on_device(tensor).broadcast_to(shape_, param.name).box(start, out.shape());
    return detail::cut_param(distribution_->family(), param,
                             param.rank() > 0 ? tensor : on_device(tensor), shape_, window_, start,
                             out.shape());
  };
  const auto plan_for = [&](const detail::Job& job) {
    detail::PreparedJob prepared(client, job, std::pmr::new_delete_resource(),
                                 {.table = table_.get(), .frozen = true, .at_once = at_once});
    return RequestPlan(std::make_shared<const RequestPlan::State>(
        RequestPlan::State{client, out.data(), std::move(copies), std::move(prepared)}));
  };
  if (call_) {
    const StreamTensor tensor(with_tensors(*call_, part_on_device), dtype_, window.global_shape);
    return plan_for(tensor.lower(out, &window));
  }
  const Distribution part = detail::with_tensors(*distribution_, part_on_device);
  const FillOptions options{.engine = engine_, .window = window};
  detail::Scratch scratch;
  return plan_for(lower(part.family(), part.params(), key_, out, options, scratch));
}

detail::Program RequestedTensor::trace(const DeviceProperties& device) const {
  const auto as_if_on_device = [&](const TensorRef& tensor, const Param& /*param*/) {
    return TensorRef(tensor.data(), tensor.spec(), device.place);
  };
  if (call_) {
    return StreamTensor(with_tensors(*call_, as_if_on_device), dtype_, window_.global_shape)
        .trace(device);
  }
  return trace_fill(device, detail::with_tensors(*distribution_, as_if_on_device), dtype_, engine_);
}

detail::ElementProgram trace_element(const Request& request) {
  if (request.foreign)
    reject("the request is for another library's stream; only native can be exported");
  std::vector<Handle> arrays;
  const Distribution distribution = detail::parse_with_data_compiled_in(
      request.distribution, named_params(request, arrays), request.families);
  return detail::trace_element(distribution, RequestedTensor(request).dtype(), request.engine);
}

Estimates estimate(const Client& client, const Request& request, u64 positions,
                   EstimateOptions options) {
  if (request.foreign) reject("the request is for another library's stream; estimates are native");
  std::vector<Handle> arrays;
  const Distribution distribution = detail::with_tensors(
      parse_distribution(request.distribution, named_params(request, arrays), request.families),
      [&](const TensorRef& tensor, const Param& param) {
        return param.rank() > 0 ? tensor : client.to_device(tensor, arrays);
      });
  options.fill.engine = request.engine;
  return estimate(client, request.key.value_or(Key::from_seed(request.seed)), distribution,
                  positions, options);
}

}  // namespace randjit
