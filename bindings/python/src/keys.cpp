#include <nanobind/stl/string.h>

#include "bind.hpp"
#include "randjit/distributions/key_batch.hpp"
#include "result.hpp"

namespace randjit::python {

void bind_keys(nb::module_& module) {
  module.def("fold_in_number",
             [](nb::handle key, u64 number) { return to_python(to_key(key).fold_in(number)); });
  module.def("fold_in_name", [](nb::handle key, const nb::bytes& name) {
    return to_python(to_key(key).fold_in(std::string_view(name.c_str(), name.size())));
  });
  module.def(
      "fold_in_each", [](nb::handle key, nb::handle ids, nb::handle out, const nb::dict& keywords) {
        Arguments arguments(keywords);
        const TensorRef numbers = arguments.input(ids, "data");
        const TensorRef keys = arguments.output(out);
        const Client client = arguments.client(keys.place());
        const KeySource parent = arguments.key(key, client);
        fill_given(arguments, client, keys,
                   [&](const TensorRef& target) { fold_in_each(client, parent, numbers, target); });
      });
  module.def("entropy_key", [] { return to_python(Key::from_entropy()); });
  module.def("spawned_key", [](nb::handle call, u64 number) {
    return to_python(Generator::spawned_key(to_key(call), number));
  });
  module.def("split", [](nb::handle key, std::size_t count) {
    nb::list keys;
    for (const Key& child : to_key(key).split(count)) keys.append(to_python(child));
    return keys;
  });

  // Each method runs whole under the GIL, so threads need no lock that a fork could strand.
  nb::class_<Generator>(module, "Generator")
      .def("__init__", [](Generator* self, nb::handle key,
                          u64 calls) { new (self) Generator(to_key(key), calls); })
      .def("key", [](const Generator& self) { return to_python(self.key()); })
      .def("calls", &Generator::calls)
      .def("next_key", [](Generator& self) { return to_python(self.next_key()); })
      .def("give_back", [](Generator& self, nb::handle key) { self.give_back(to_key(key)); })
      .def("save", &Generator::save)
      .def_static("restore",
                  [](nb::handle saved) { return Generator::restore(to_text(saved, "saved")); });
}

}  // namespace randjit::python
