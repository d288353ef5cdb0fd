#include <nanobind/ndarray.h>

#include "bind.hpp"
#include "calls.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/expression.hpp"
#include "result.hpp"
#include "unlocked.hpp"

namespace randjit::python {
namespace {

void fill_several(nb::handle outs, nb::handle spec, nb::handle key, const nb::dict& keywords) {
  Arguments arguments(keywords);
  std::vector<TensorRef> tensors;
  for (const nb::handle out : outs) tensors.push_back(arguments.output(out));
  if (tensors.empty()) reject_object(outs, "out", "an array, or a tuple with one for each result");
  const Client client = arguments.client(tensors[0].place());
  const Distribution distribution =
      arguments.upload(client, arguments.distribution(to_text(spec, "spec")));
  with_key(
      key, client, !arguments.has_stream(), [&] { return arguments.key(key, client); },
      [&](const KeySource& source) {
        fill_given(arguments, client, tensors[0], [&](const TensorRef& /*first*/) {
          fill(client, source, distribution, tensors, arguments.options());
        });
      });
}

/// Each array is made by `fill_new`'s rules.
nb::tuple fill_new_several(Arguments& arguments, const Client& client, nb::handle allocate,
                           std::span<const DType> dtypes, const Dims& shape,
                           FunctionRef<void(std::span<const TensorRef>)> fill) {
  const bool on_host = client.properties().place == Place::host();
  nb::list arrays;
  std::vector<Handle> memory;
  std::vector<TensorRef> hosts;
  std::vector<TensorRef> outs;
  for (const DType dtype : dtypes) {
    const auto bytes = static_cast<std::size_t>(element_count(shape)) * size_of(dtype);
    const nb::object array = allocate(to_python(shape), to_python(dtype), bytes);
    arrays.append(array);
    hosts.push_back(arguments.output(array));
    outs.push_back(on_host ? hosts.back()
                           : TensorRef(memory.emplace_back(client.empty(bytes)), dtype, shape));
  }
  run_unlocked([&] {
    fill(outs);
    for (std::size_t n = 0; n < memory.size(); ++n) {
      client.read_into(memory[n], {static_cast<std::byte*>(hosts[n].data()), memory[n].size()});
    }
  });
  return nb::tuple(arrays);
}

void fill_in_place(nb::handle out, nb::handle spec, nb::handle key, const nb::dict& keywords) {
  if (PyTuple_Check(out.ptr())) return fill_several(out, spec, key, keywords);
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
  const std::vector<DType> types = dtypes_or_default(dtype, distribution);
  distribution = arguments.upload(client, std::move(distribution));
  const auto plain_key = [&] { return arguments.key(key, client); };
  nb::object array;
  with_key(key, client, !arguments.has_stream(), plain_key, [&](const KeySource& source) {
    const Dims extents = shape_or_default(shape, distribution, arguments.options(), source);
    const auto fill_out = [&](const auto& out) {
      fill(client, source, distribution, out, arguments.options());
    };
    if (types.size() == 1) {
      array = fill_new(arguments, client, allocate, types[0], extents, fill_out);
    } else {
      array = fill_new_several(arguments, client, allocate, types, extents, fill_out);
    }
  });
  return array;
}

/// Rejects bad names and numbers. Gives the result's dtype; for each array that is read whole, how
/// many axes are its own and how many of the output's it lacks; the result's shape; and whether its
/// last axis is one draw.
nb::tuple check(nb::handle spec, nb::handle dtype, const nb::dict& keywords, nb::handle shape) {
  constexpr int all_axes = 2 * max_rank;
  const Arguments arguments(keywords);
  const Distribution distribution = arguments.distribution(to_text(spec, "spec"));
  const Family& family = distribution.family();
  if (family.result_count() > 1) {
    detail::reject("the expression gives {} results; here it must give one", family.result_count());
  }
  const DType type = dtype_or_default(dtype, distribution);
  const Dims extents = shape_or_default(shape, distribution, arguments.options());
  family.validate(distribution.params(), type, element_count(extents) != 0);
  nb::dict axes;
  for (const Param& param : family.spec().params) {
    if (param.rank() == 0 || param.extent == Extent::table) continue;
    axes[param.name.c_str()] = nb::make_tuple(param.rank(), family.spans_last_axis() ? 1 : 0);
  }
  for (const std::string& name : list_params(to_text(spec, "spec"), arguments.params())) {
    const auto* tensor = std::get_if<TensorRef>(
        &std::ranges::find(arguments.params(), name, &NamedParam::name)->value);
    axes[detail::lowercase(name).c_str()] =
        nb::make_tuple(tensor != nullptr ? tensor->rank() : 1, all_axes);
  }
  return nb::make_tuple(to_python(type), axes, to_python(extents), family.spans_last_axis());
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
