#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bind.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/distributions/engine.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit::python {
namespace {

nb::object example_of(const Param& param, const ParamValue& bound) {
  if (const auto* tensor = std::get_if<TensorRef>(&bound)) {
    const nb::object reshape = nb::module_::import_("numpy").attr("reshape");
    return reshape(param.example_array, to_python(tensor->shape())).attr("tolist")();
  }
  return param.optional ? nb::none() : to_python(param.example);
}

nb::list families() {
  nb::list entries;
  for (const Family& family : registered_families()) {
    const FamilySpec& spec = family.spec();
    const Distribution example = family.example();
    nb::list params;
    for (std::size_t n = 0; n < spec.params.size(); ++n) {
      const Param& param = spec.params[n];
      params.append(
          nb::make_tuple(param.name, param.domain.to_string(),
                         param.default_value ? to_python(*param.default_value) : nb::none(),
                         example_of(param, example.params()[n])));
    }
    entries.append(nb::make_tuple(spec.name, params, name_of(family.default_dtype()), spec.support,
                                  spec.algorithm, to_python(family.example_shape(1))));
  }
  return entries;
}

nb::list engines() {
  nb::list names;
  for (const Engine engine : all_engines()) names.append(name_of(engine));
  return names;
}

nb::list devices() {
  nb::list entries;
  for (const DeviceStatus& status : list_devices()) {
    entries.append(nb::make_tuple(status.name, status.available, status.description));
  }
  return entries;
}

}  // namespace

void bind_catalogue(nb::module_& module) {
  module.def("families", &families);
  module.def("engines", &engines);
  module.def("devices", &devices);
  module.def("compile_count", &compile_count);
}

}  // namespace randjit::python
