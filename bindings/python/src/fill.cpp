#include <nanobind/ndarray.h>

#include "arguments.hpp"
#include "bind.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/fail.hpp"
#include "unlocked.hpp"

namespace randjit::python {
namespace {

DType dtype_or_default(nb::handle dtype, const Distribution& distribution) {
  if (dtype.is_none()) return distribution.family().default_dtype();
  return parse_dtype(to_text(dtype, "dtype"));
}

nb::str to_python(DType dtype) { return nb::str(name_of(dtype).data(), name_of(dtype).size()); }

void fill_in_place(nb::handle out, nb::handle spec, nb::handle key, const nb::dict& keywords) {
  Arguments arguments(keywords);
  const TensorRef tensor = arguments.output(out);
  const KeySource source = arguments.key(key);
  const Distribution distribution = arguments.distribution(to_text(spec, "spec"));
  const Client client = arguments.client(tensor.place());
  run_unlocked([&] {
    fill(client, source, distribution, tensor, arguments.options());
    if (!arguments.has_stream()) client.sync();
  });
}

/// `allocate(shape, dtype)` makes the dense host array that is returned.
nb::object sample(nb::handle spec, nb::handle key, nb::handle shape, nb::handle dtype,
                  const nb::dict& keywords, nb::handle allocate) {
  Arguments arguments(keywords);
  KeySource source = arguments.key(key);
  const Client client = arguments.client(Place::host());
  const bool on_host = client.properties().place == Place::host();
  if (!on_host) arguments.upload(client, source);
  const Distribution distribution = arguments.distribution(to_text(spec, "spec"));
  const DType type = dtype_or_default(dtype, distribution);
  const Dims extents = to_dims(shape, "shape");
  const auto bytes = static_cast<std::size_t>(element_count(extents)) * size_of(type);
  nb::object array = allocate(python::to_python(extents), to_python(type), bytes);
  const TensorRef out = arguments.output(array);
  run_unlocked([&] {
    if (on_host) return fill(client, source, distribution, out, arguments.options());
    const Handle memory = client.empty(bytes);
    fill(client, source, distribution, {memory, type, extents}, arguments.options());
    client.read_into(memory, {static_cast<std::byte*>(out.data()), bytes});
  });
  return array;
}

/// Rejects bad names and scalars without touching a tensor, and gives the result's dtype.
nb::str check(nb::handle spec, nb::handle dtype, const nb::dict& keywords) {
  const Arguments arguments(keywords);
  const Distribution distribution = arguments.distribution(to_text(spec, "spec"));
  const DType type = dtype_or_default(dtype, distribution);
  distribution.family().validate(distribution.params(), type);
  return to_python(type);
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
    run_unlocked([&] {
      plan_->run(value, tensor);
      if (!arguments_.has_stream()) client_.sync();
    });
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
      .def("shape", [](const OwningPlan& plan) { return python::to_python(plan.out().shape); })
      .def("dtype", [](const OwningPlan& plan) { return to_python(plan.out().dtype); });
}

}  // namespace randjit::python
