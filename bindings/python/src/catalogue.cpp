#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "bind.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/distributions/engine.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit::python {
namespace {

nb::list families() {
  nb::list entries;
  for (const Family& family : registered_families()) {
    const FamilySpec& spec = family.spec();
    nb::list params;
    for (const Param& param : spec.params) {
      params.append(
          nb::make_tuple(param.name, param.domain.to_string(),
                         param.default_value ? to_python(*param.default_value) : nb::none(),
                         to_python(param.example)));
    }
    entries.append(nb::make_tuple(spec.name, params, name_of(family.default_dtype()), spec.support,
                                  spec.algorithm));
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
