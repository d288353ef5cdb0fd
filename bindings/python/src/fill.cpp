#include <nanobind/ndarray.h>

#include "bind.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/fail.hpp"
#include "result.hpp"
#include "unlocked.hpp"

namespace randjit::python {
namespace {

DType dtype_or_default(nb::handle dtype, const Distribution& distribution) {
  return to_dtype(dtype).value_or(distribution.family().default_dtype());
}

void fill_in_place(nb::handle out, nb::handle spec, nb::handle key, const nb::dict& keywords) {
  Arguments arguments(keywords);
  const TensorRef tensor = arguments.output(out);
  const KeySource source = arguments.key(key);
  const Distribution distribution = arguments.distribution(to_text(spec, "spec"));
  const Client client = arguments.client(tensor.place());
  fill_given(arguments, client, tensor, [&](const TensorRef& target) {
    fill(client, source, distribution, target, arguments.options());
  });
}

nb::object sample(nb::handle spec, nb::handle key, nb::handle shape, nb::handle dtype,
                  const nb::dict& keywords, nb::handle allocate) {
  Arguments arguments(keywords);
  KeySource source = arguments.key(key);
  const Client client = arguments.client(Place::host());
  arguments.upload(client);
  if (auto* keys = std::get_if<TensorRef>(&source)) arguments.upload(client, *keys);
  const Distribution distribution = arguments.distribution(to_text(spec, "spec"));
  return fill_new(
      arguments, client, allocate, dtype_or_default(dtype, distribution), to_dims(shape, "shape"),
      [&](const TensorRef& out) { fill(client, source, distribution, out, arguments.options()); });
}

/// Rejects bad names and scalars. Gives the result's dtype, and for each vector or matrix parameter
/// how many axes are its own and how many of the output's it lacks.
nb::tuple check(nb::handle spec, nb::handle dtype, const nb::dict& keywords) {
  const Arguments arguments(keywords);
  const Distribution distribution = arguments.distribution(to_text(spec, "spec"));
  const Family& family = distribution.family();
  const DType type = dtype_or_default(dtype, distribution);
  family.validate(distribution.params(), type);
  nb::dict axes;
  for (const Param& param : family.spec().params) {
    if (param.rank() == 0) continue;
    axes[param.name.c_str()] = nb::make_tuple(param.rank(), family.spans_last_axis() ? 1 : 0);
  }
  return nb::make_tuple(to_python(type), axes);
}

/// Aligned, and in huge pages when large.
nb::ndarray<nb::numpy, u8> host_bytes(std::size_t count) {
  auto memory = std::make_unique<Handle>(open_device("reference").empty(count));
  const nb::capsule owner(memory.get(),
                          [](void* kept) noexcept { delete static_cast<Handle*>(kept); });
  return {memory.release()->data(), {count}, owner};
}

/// A Plan with the Python objects that it borrows.
class OwningPlan {
 public:
  OwningPlan(nb::handle spec, nb::handle shape, nb::handle dtype, const nb::dict& keywords)
      : arguments_(keywords), client_(arguments_.client(Place::host())) {
    const Distribution distribution = arguments_.distribution(to_text(spec, "spec"));
    out_ = TensorSpec::dense(dtype_or_default(dtype, distribution), to_dims(shape, "shape"));
    run_unlocked([&] { plan_ = prepare(client_, distribution, out_, arguments_.options()); });
  }

  void fill(nb::handle out, nb::handle key) const {
    Borrower borrower;
    borrower.use_stream(client_.queue().stream);
    const TensorRef tensor = borrower.output(out);
    if (tensor.dtype() != out_.dtype || tensor.shape() != out_.shape) {
      detail::reject("out is {} of shape {}; the plan is for {} of shape {}",
                     name_of(tensor.dtype()), tensor.shape().to_string(), name_of(out_.dtype),
                     out_.shape.to_string());
    }
    const Key value = to_key(key);
    fill_given(arguments_, client_, tensor,
               [&](const TensorRef& target) { plan_->run(value, target); });
  }

  const TensorSpec& out() const { return out_; }

 private:
  Arguments arguments_;
  Client client_;
  TensorSpec out_;
  std::optional<Plan> plan_;
};

}  // namespace

void bind_fill(nb::module_& module) {
  // Every argument may be None, so that our own messages name a wrong one.
  const auto any = nb::arg().none();
  module.def("fill", &fill_in_place, any, any, any, any);
  module.def("sample", &sample, any, any, any, any, any, any);
  module.def("check", &check, any, any, any);
  module.def("host_bytes", &host_bytes);
  nb::class_<OwningPlan>(module, "Plan")
      .def(nb::init<nb::handle, nb::handle, nb::handle, const nb::dict&>(), any, any, any, any)
      .def("fill", &OwningPlan::fill, any, any)
      .def("shape", [](const OwningPlan& plan) { return to_python(plan.out().shape); })
      .def("dtype", [](const OwningPlan& plan) { return to_python(plan.out().dtype); });
}

}  // namespace randjit::python
