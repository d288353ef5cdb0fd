#include <cstring>

#include "bind.hpp"
#include "borrower.hpp"
#include "randjit/core/error.hpp"

namespace randjit::python {
namespace {

PyObject* exception_type(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_argument: return PyExc_ValueError;
    case ErrorKind::out_of_memory: return PyExc_MemoryError;
    case ErrorKind::io: return PyExc_OSError;
    case ErrorKind::unavailable:
    case ErrorKind::device: break;
  }
  return PyExc_RuntimeError;
}

void translate(const std::exception_ptr& thrown, void* /*context*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A message that was cut short may end inside a character.
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(
        error.what(), static_cast<Py_ssize_t>(std::strlen(error.what())), "replace"));
    if (message.is_valid()) PyErr_SetObject(exception_type(error.kind()), message.ptr());
  }
}

}  // namespace
}  // namespace randjit::python

NB_MODULE(_core, module) {
  using namespace randjit::python;
  // Frameworks' caches and daemon threads hold our objects until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = RANDJIT_VERSION;
  bind_view(module);
  bind_keys(module);
  bind_device_generator(module);
  bind_fill(module);
  bind_reduce(module);
  bind_plan(module);
  bind_small_sampler(module);
  bind_numpy_stream(module);
  bind_numpy_sampler(module);
  bind_torch_view(module);
  bind_fill_list(module);
  bind_tokens(module);
  bind_catalogue(module);
  bind_streams(module);
  bind_xla(module);
}
