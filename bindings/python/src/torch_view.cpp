#include "torch_view.hpp"

#include <nanobind/stl/optional.h>

#include "bind.hpp"
#include "calls.hpp"
#include "common/clients.hpp"
#include "common/dlpack.hpp"
#include "plain_call.hpp"

namespace randjit::python {
namespace {

/// Set when `randjit.torch` is imported, and never released.
struct Torch {
  nb::handle tensor;
  nb::handle parameter;
  nb::handle is_neg;
  nb::handle storage_offset;
  const DLPackExchangeAPI* api;
};
constinit std::optional<Torch> torch;

void learn_torch(nb::handle module) {
  const auto kept = [](nb::object object) { return object.release(); };
  const nb::handle tensor = kept(module.attr("Tensor"));
  const nb::handle capsule = kept(tensor.attr("__dlpack_c_exchange_api__"));
  const auto* api = static_cast<const DLPackExchangeAPI*>(
      PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (api == nullptr) nb::raise_python_error();
  const u32 major = api->header.version.major;
  if (major != 1) detail::reject("PyTorch uses DLPack version {}; it must be 1", major);
  torch = {tensor, kept(module.attr("nn").attr("Parameter")), kept(tensor.attr("is_neg")),
           kept(tensor.attr("storage_offset")), api};
}

/// Once its storage is freed, a tensor's address is its offset alone. No storage is so long that
/// this could be a high address.
bool has_lost_its_storage(nb::handle tensor, const TensorSpec& spec, u64 address) {
  return address < u64{1} << 44 && element_count(spec.shape) != 0 &&
         address <= nb::cast<u64>(torch->storage_offset(tensor)) * size_of(spec.dtype);
}

/// Returns false, having done nothing, unless the tensor is plain, small and on the host.
bool fill_small_tensor(nb::handle tensor, nb::handle spec, nb::handle key, const nb::dict& params) {
  const std::optional<TensorRef> out = plain_torch_view(tensor);
  if (!out || out->place() != Place::host() || out->size() > most_under_gil) return false;
  for (const auto& [name, value] : params) {
    if (!PyFloat_CheckExact(value.ptr()) && !PyLong_CheckExact(value.ptr())) return false;
  }
  Arguments arguments(params);
  const Distribution distribution = arguments.distribution(to_text(spec, "spec"));
  // These may be long work, however few their elements.
  if (distribution.family().spec().has_loops) return false;
  const Client client = arguments.client(Place::host());
  with_key(
      key, client, true, [&] { return arguments.key(key, client); },
      [&](const KeySource& source) {
        fill(client, source, distribution, *out, arguments.options());
      });
  return true;
}

}  // namespace

std::optional<TensorRef> plain_torch_view(nb::handle tensor) {
  if (!torch || !(tensor.type().is(torch->tensor) || tensor.type().is(torch->parameter))) return {};
  DLTensor given{};
  if (torch->api->dltensor_from_py_object_no_sync(tensor.ptr(), &given) != 0) {
    // It has no strides or no storage.
    PyErr_Clear();
    return {};
  }
  const bool is_driven = given.device.device_type == kDLCPU || given.device.device_type == kDLCUDA;
  if (!is_driven || !bindings::find_dtype(given.dtype) || !torch->is_neg(tensor).is(Py_False))
    return {};
  const u64 address = std::bit_cast<u64>(given.data) + given.byte_offset;
  const TensorSpec spec = bindings::spec_of(given);
  if (has_lost_its_storage(tensor, spec, address)) return {};
  return TensorRef(std::bit_cast<void*>(address), spec, bindings::from_dlpack(given.device));
}

void bind_torch_view(nb::module_& module) {
  module.def("learn_torch", learn_torch);
  module.def("torch_view", plain_torch_view, nb::arg().none());
  module.def("fill_small_tensor", fill_small_tensor);
}

}  // namespace randjit::python
