#include "borrower.hpp"

#include "common/dlpack.hpp"

namespace randjit::python {
namespace {

using detail::reject;

/// What NumPy's `__array_struct__` holds. Unlike the buffer protocol and DLPack, it covers bf16.
struct ArrayInterface {
  static constexpr int aligned = 0x100;
  static constexpr int native_order = 0x200;
  static constexpr int writable = 0x400;

  int two;
  int rank;
  char kind;
  int item_size;
  int flags;
  const i64* shape;
  const i64* byte_strides;
  void* data;
};

/// Set at import and never released.
nb::handle ndarray_type;
nb::handle array_struct_name;

bool is_ndarray(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(ndarray_type.ptr()));
}

const ArrayInterface* interface_in(nb::handle capsule) {
  const void* interface = PyCapsule_GetPointer(capsule.ptr(), nullptr);
  if (interface == nullptr) nb::raise_python_error();
  return static_cast<const ArrayInterface*>(interface);
}

DType numpy_dtype(nb::handle array, const ArrayInterface& interface, std::string_view argument) {
  for (const DType dtype : all_dtypes) {
    const detail::DTypeRow& row = detail::row_of(dtype);
    if (interface.item_size != row.size) continue;
    if (row.numpy_kind != 'V' && interface.kind == row.numpy_kind) return dtype;
    if (row.numpy_kind != 'V') continue;
    const nb::object name = array.attr("dtype").attr("type").attr("__name__");
    if (to_text(name, "dtype") == row.numpy_name) return dtype;
  }
  reject(
      "{} has dtype {}; it must hold booleans, integers, or floats of 16 to 64 bits, e4m3fn or "
      "e5m2",
      argument, nb::str(nb::handle(array.attr("dtype"))).c_str());
}

nb::object numpy(const char* name) { return nb::module_::import_("numpy").attr(name); }

bool is_of_package(nb::handle tensor, const char* package, const char* type) {
  const nb::object module = nb::steal(PyImport_GetModule(nb::str(package).ptr()));
  return module.is_valid() && nb::hasattr(module, type) &&
         nb::isinstance(tensor, module.attr(type));
}

/// These export their immutable tensors without saying so.
bool is_immutable(nb::handle tensor) {
  return is_of_package(tensor, "jax", "Array") || is_of_package(tensor, "tensorflow", "Tensor");
}

bool is_torch(nb::handle tensor) { return is_of_package(tensor, "torch", "Tensor"); }

/// PyTorch exports such a view's memory with no word of its sign.
bool is_negated(nb::handle tensor) {
  return is_torch(tensor) && tensor.attr("is_neg")().is(Py_True);
}

nb::object call_dlpack(nb::handle tensor, const nb::dict& options) {
  try {
    return tensor.attr("__dlpack__")(nb::arg("max_version") = nb::make_tuple(1, 0), **options);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return tensor.attr("__dlpack__")(**options);
}

/// PyTorch exports a tensor only while its GPU is the current one.
nb::object call_dlpack_on_its_gpu(nb::handle tensor, nb::handle ordinal, const nb::dict& options) {
  const nb::object guard = nb::module_::import_("torch").attr("cuda").attr("device")(ordinal);
  const auto leave = [&] { guard.attr("__exit__")(nb::none(), nb::none(), nb::none()); };
  guard.attr("__enter__")();
  nb::object capsule;
  try {
    capsule = call_dlpack(tensor, options);
  } catch (...) {
    leave();
    throw;
  }
  leave();
  return capsule;
}

}  // namespace

TensorRef Borrower::output(nb::handle object) {
  if (is_ndarray(object)) return from_numpy(object, Access::write, "out");
  if (nb::isinstance<TensorRef>(object)) return nb::cast<TensorRef>(object);
  if (!nb::hasattr(object, "__dlpack__")) {
    if (PyObject_CheckBuffer(object.ptr()) == 0) {
      reject_object(object.type(), "the type of out", "a NumPy array, a buffer or a DLPack tensor");
    }
    return output(
        owners_.emplace_back(numpy("asarray")(checked(PyMemoryView_FromObject(object.ptr())))));
  }
  if (is_immutable(object)) reject_object(object.type(), "the type of out", "a mutable tensor");
  if (is_negated(object))
    reject("out is a negated view; it must be a plain tensor, as resolve_neg() gives");
  const TensorRef tensor = from_dlpack(object, Access::write, "out");
  // So that a backward pass notices if it had saved the old values.
  if (is_torch(object))
    nb::module_::import_("torch.autograd.graph").attr("increment_version")(object);
  return tensor;
}

void Borrower::finish_output() const {
  for (const auto& [output, copy] : stand_ins_) numpy("copyto")(output, copy);
}

TensorRef Borrower::input(nb::handle object, std::string_view argument) {
  owners_.push_back(nb::borrow(object));
  if (is_ndarray(object)) {
    if (!object.type().is(ndarray_type) && nb::bool_(numpy("ma").attr("is_masked")(object))) {
      reject("{} has masked elements; give them values with filled(), or leave them out", argument);
    }
    return from_numpy(object, Access::read, argument);
  }
  if (nb::isinstance<TensorRef>(object)) return nb::cast<TensorRef>(object);
  if (nb::hasattr(object, "__dlpack__")) {
    return is_negated(object) ? input(object.attr("resolve_neg")(), argument)
                              : from_dlpack(object, Access::read, argument);
  }
  if (PyUnicode_Check(object.ptr()) || object.is_none()) {
    reject_object(object, argument, "a number or an array");
  }
  return input(nb::module_::import_("randjit._arrays")
                   .attr("as_array")(object, nb::str(argument.data(), argument.size())),
               argument);
}

TensorRef Borrower::from_numpy(nb::handle array, Access access, std::string_view argument) {
  const nb::object capsule = checked(PyObject_GetAttr(array.ptr(), array_struct_name.ptr()));
  const ArrayInterface* interface = interface_in(capsule);
  if (access == Access::write && (interface->flags & ArrayInterface::writable) == 0) {
    reject("{} is read-only; it must be writable", argument);
  }
  TensorSpec spec{numpy_dtype(array, *interface, argument),
                  bindings::dims_from(interface->shape, interface->rank, argument),
                  {}};
  bool addressable =
      (~interface->flags & (ArrayInterface::native_order | ArrayInterface::aligned)) == 0;
  const int log_size = std::countr_zero(static_cast<u32>(interface->item_size));
  for (int axis = 0; axis < interface->rank; ++axis) {
    const i64 bytes = interface->byte_strides[axis];
    addressable =
        addressable && ((bytes & (interface->item_size - 1)) == 0 || spec.shape[axis] <= 1);
    spec.strides.push_back(bytes >> log_size);
  }
  if (addressable) return {interface->data, spec};
  const nb::object copy = owners_.emplace_back(
      numpy("array")(array, array.attr("dtype").attr("newbyteorder")("="), nb::arg("order") = "C"));
  if (access == Access::write) stand_ins_.emplace_back(nb::borrow(array), copy);
  return from_numpy(copy, access, argument);
}

nb::object Borrower::export_capsule(nb::handle tensor) const {
  constexpr u64 legacy_stream = 1;
  constexpr u64 per_thread_stream = 2;
  nb::dict options;
  const nb::object device = tensor.attr("__dlpack_device__")();
  const i64 type = to_integer(device[0], "a device type");
  if (type != kDLCUDA && type != kDLCUDAManaged) return call_dlpack(tensor, options);
  const u64 stream = std::max(std::bit_cast<u64>(stream_), legacy_stream);
  if (!is_torch(tensor)) {
    options["stream"] = stream;
    return call_dlpack(tensor, options);
  }
  // PyTorch refuses the per-thread stream, which waits for the legacy one anyway.
  options["stream"] = stream == per_thread_stream ? legacy_stream : stream;
  return call_dlpack_on_its_gpu(tensor, nb::object(device[1]), options);
}

TensorRef Borrower::from_dlpack(nb::handle tensor, Access access, std::string_view argument) {
  // The capsule keeps its name, so that its own destructor calls the deleter, once.
  PyObject* capsule = owners_.emplace_back(export_capsule(tensor)).ptr();
  if (PyCapsule_IsValid(capsule, "dltensor") != 0) {
    if (access == Access::write) {
      reject(
          "{} uses DLPack version 0, which cannot say that it is writable; it must use version 1",
          argument);
    }
    const auto* managed = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
    return bindings::from_dlpack(managed->dl_tensor);
  }
  const auto* managed =
      static_cast<DLManagedTensorVersioned*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  if (managed == nullptr) nb::raise_python_error();
  if (managed->version.major != 1) {
    reject("{} uses DLPack version {}; it must be 0 or 1", argument, managed->version.major);
  }
  if (access == Access::write && (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0) {
    reject("{} is read-only; it must be writable", argument);
  }
  if (access == Access::write && (managed->flags & DLPACK_FLAG_BITMASK_IS_COPIED) != 0) {
    reject("{} exported a copy; it must share its memory", argument);
  }
  return bindings::from_dlpack(managed->dl_tensor);
}

void* data_of_ndarray(nb::handle array) {
  const nb::object capsule = checked(PyObject_GetAttr(array.ptr(), array_struct_name.ptr()));
  return interface_in(capsule)->data;
}

void bind_view(nb::module_& module) {
  ndarray_type = nb::object(nb::module_::import_("numpy").attr("ndarray")).release();
  array_struct_name = checked(PyUnicode_InternFromString("__array_struct__")).release();
  nb::class_<TensorRef>(module, "View")
      .def("__init__", [](TensorRef* self, u64 address, nb::handle dtype, nb::handle shape,
                          nb::handle strides, int cuda_ordinal) {
        const TensorSpec spec{parse_dtype(to_text(dtype, "dtype")), to_dims(shape, "shape"),
                              to_dims(strides, "strides")};
        new (self) TensorRef(std::bit_cast<void*>(address), spec,
                             cuda_ordinal < 0 ? Place::host() : Place::cuda(cuda_ordinal));
      });
}

}  // namespace randjit::python
