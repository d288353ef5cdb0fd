#include <nanobind/ndarray.h>

#include "bind.hpp"
#include "calls.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/expression.hpp"
#include "result.hpp"

namespace randjit::python {
namespace {

void fill_in_place(nb::handle out, nb::handle spec, nb::handle key, const nb::dict& keywords) {
  Arguments arguments(keywords);
  const TensorRef tensor = arguments.output(out);
  Distribution distribution = arguments.distribution(to_text(spec, "spec"));
  const Client client = arguments.client(tensor.place());
  distribution = arguments.upload(client, std::move(distribution));
  with_key(
      key, client, !arguments.has_stream(), [&] { return arguments.key(key, client); },
      [&](const KeySource& source) {
        fill_given(arguments, client, tensor, [&](const TensorRef& target) {
          fill(client, source, distribution, target, arguments.options());
        });
      });
}

nb::object sample(nb::handle spec, nb::handle key, nb::handle shape, nb::handle dtype,
                  const nb::dict& keywords, nb::handle allocate) {
  Arguments arguments(keywords);
  const Client client = arguments.client(place_of_key(key));
  Distribution distribution = arguments.distribution(to_text(spec, "spec"));
  const DType type = dtype_or_default(dtype, distribution);
  distribution = arguments.upload(client, std::move(distribution));
  const auto plain_key = [&] { return arguments.key(key, client); };
  nb::object array;
  with_key(key, client, !arguments.has_stream(), plain_key, [&](const KeySource& source) {
    array = fill_new(arguments, client, allocate, type,
                     shape_or_default(shape, distribution, arguments.options(), source),
                     [&](const TensorRef& out) {
                       fill(client, source, distribution, out, arguments.options());
                     });
  });
  return array;
}

/// Rejects bad names and numbers. Gives the result's dtype; for each array that is read whole, how
/// many axes are its own and how many of the output's it lacks; and the result's shape.
nb::tuple check(nb::handle spec, nb::handle dtype, const nb::dict& keywords, nb::handle shape) {
  constexpr int all_axes = 2 * max_rank;
  const Arguments arguments(keywords);
  const Distribution distribution = arguments.distribution(to_text(spec, "spec"));
  const Family& family = distribution.family();
  const DType type = dtype_or_default(dtype, distribution);
  const Dims extents = shape_or_default(shape, distribution, arguments.options());
  family.validate(distribution.params(), type, element_count(extents) != 0);
  nb::dict axes;
  for (const Param& param : family.spec().params) {
    if (param.rank() == 0) continue;
    axes[param.name.c_str()] = nb::make_tuple(param.rank(), family.spans_last_axis() ? 1 : 0);
  }
  for (const std::string& name : list_params(to_text(spec, "spec"), arguments.params())) {
    axes[detail::lowercase(name).c_str()] = nb::make_tuple(1, all_axes);
  }
  return nb::make_tuple(to_python(type), axes, to_python(extents));
}

/// Aligned, and in huge pages when large.
nb::ndarray<nb::numpy, u8> host_bytes(std::size_t count) {
  auto memory = std::make_unique<Handle>(open_device("reference").empty(count));
  const nb::capsule owner(memory.get(),
                          [](void* kept) noexcept { delete static_cast<Handle*>(kept); });
  return {memory.release()->data(), {count}, owner};
}

}  // namespace

void bind_fill(nb::module_& module) {
  // Every argument may be None, so that our own messages name a wrong one.
  const auto any = nb::arg().none();
  module.def("fill", &fill_in_place, any, any, any, any);
  module.def("sample", &sample, any, any, any, any, any, any);
  module.def("check", &check, any, any, any, any);
  module.def("host_bytes", &host_bytes);
}

}  // namespace randjit::python
