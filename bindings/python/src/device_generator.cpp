#include "randjit/distributions/device_generator.hpp"

#include "arguments.hpp"
#include "bind.hpp"
#include "unlocked.hpp"

namespace randjit::python {
namespace {

/// `keywords` may name a stream.
void on_its_device(const DeviceGenerator& generator, const nb::dict& keywords,
                   FunctionRef<void(const Client&)> work) {
  const Client client = Arguments(keywords).client(generator.key().place());
  run_unlocked([&] { work(client); });
}

}  // namespace

void bind_device_generator(nb::module_& module) {
  nb::class_<DeviceGenerator>(module, "DeviceGenerator")
      .def("__init__",
           [](DeviceGenerator* self, const Generator& start, const nb::dict& keywords) {
             const Client client = Arguments(keywords).client(Place::host());
             run_unlocked([&] { new (self) DeviceGenerator(client, start); });
           })
      .def("read",
           [](const DeviceGenerator& self, const nb::dict& keywords) {
             std::optional<Generator> state;
             on_its_device(self, keywords,
                           [&](const Client& client) { state = self.read(client); });
             return nb::make_tuple(to_python(state->key()), state->calls());
           })
      .def("write",
           [](DeviceGenerator& self, const Generator& state, const nb::dict& keywords) {
             on_its_device(self, keywords,
                           [&](const Client& client) { self.write(client, state); });
           })
      .def("next_key",
           [](DeviceGenerator& self, const TensorRef& out, const nb::dict& keywords) {
             const Client client = Arguments(keywords).client(out.place());
             run_unlocked([&] { self.next_key(client, out); });
           })
      .def("give_back", [](DeviceGenerator& self, const nb::dict& keywords) {
        on_its_device(self, keywords, [&](const Client& client) { self.advance(client, ~u64{0}); });
      });
}

}  // namespace randjit::python
