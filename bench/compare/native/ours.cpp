#include "contender.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/distributions/request.hpp"

namespace randjit::bench {

/// A prepared plan for a JSON request that has its parameters in its expression. A foreign stream
/// has no plans, so its fill is checked on every call. `strides` are in elements.
extern "C" Contender* compare_randjit(const char* json, void* data, const i64* strides,
                                      int threads) {
  return made_by([&]() -> Contender {
    const Request request = Request::from_json(json);
    const RequestedTensor tensor(request);
    const Client client = open_device().with_threads(threads);
    const Dims origin = Dims::filled(tensor.shape().size(), 0);
    TensorSpec spec = TensorSpec::dense(tensor.dtype(), tensor.shape());
    for (std::size_t axis = 0; axis < origin.size(); ++axis) spec.strides[axis] = strides[axis];
    const TensorRef out(data, spec, Place::host());
    if (request.foreign) return [=] { tensor.fill(client, out, origin); };

    FillOptions options{.engine = request.engine};
    if (request.global_shape) {
      options.window = Window{*request.global_shape, request.start.value_or(origin)};
    }
    const Plan plan = prepare(client, parse_distribution(request.distribution), spec, options);
    // A new key each time, or the processor would learn which elements are rejected.
    return [=, seed = request.seed]() mutable { plan.run(Key::from_seed(seed++), out); };
  });
}

}  // namespace randjit::bench
