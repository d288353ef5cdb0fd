#include "convert.hpp"

#include "randjit/core/detail/fail.hpp"

namespace randjit::python {
namespace {

bool is_numpy_scalar(nb::handle object, const char* type) {
  return nb::isinstance(object, nb::module_::import_("numpy").attr(type));
}

Scalar integer_scalar(nb::handle object) {
  if (i64 value = 0; nb::try_cast(object, value)) return value;
  if (u64 value = 0; nb::try_cast(object, value)) return value;
  if (f64 value = 0; nb::try_cast(object, value)) return value;
  detail::reject("an integer parameter is beyond 1e308; it must fit a float");
}

}  // namespace

nb::object checked(PyObject* result) {
  if (result == nullptr) nb::raise_python_error();
  return nb::steal(result);
}

void reject_object(nb::handle object, std::string_view argument, std::string_view allowed) {
  constexpr std::size_t longest = 80;
  const nb::str shown(checked(PyObject_ASCII(object.ptr())));
  detail::reject("{} is {}; it must be {}", argument,
                 std::string_view(shown.c_str()).substr(0, longest), allowed);
}

std::string_view to_text(nb::handle object, std::string_view argument) {
  if (!PyUnicode_Check(object.ptr())) reject_object(object, argument, "a string");
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (text == nullptr) nb::raise_python_error();
  return {text, static_cast<std::size_t>(size)};
}

i64 to_integer(nb::handle object, std::string_view argument) {
  i64 value = 0;
  if (!PyIndex_Check(object.ptr()) || !nb::try_cast(object, value)) {
    reject_object(object, argument, "an integer below 2^63");
  }
  return value;
}

Dims to_dims(nb::handle object, std::string_view argument) {
  // An array of rank 0 passes for a sequence, but has no length.
  if (!PySequence_Check(object.ptr()) || PySequence_Size(object.ptr()) < 0) {
    PyErr_Clear();
    return {to_integer(object, argument)};
  }
  Dims dims;
  for (const nb::handle item : object) {
    i64 value = 0;
    if (!PyIndex_Check(item.ptr()) || !nb::try_cast(item, value)) {
      reject_object(object, argument, "a sequence of integers below 2^63");
    }
    dims.push_back(value);
  }
  return dims;
}

std::optional<Scalar> to_scalar(nb::handle object) {
  if (PyFloat_Check(object.ptr())) return PyFloat_AsDouble(object.ptr());
  if (PyBool_Check(object.ptr())) return object.is(Py_True);
  if (PyLong_Check(object.ptr())) return integer_scalar(object);
  if (PySequence_Check(object.ptr()) || !is_numpy_scalar(object, "generic")) return {};
  const nb::object item = object.attr("item")();
  if (PyFloat_Check(item.ptr()) || PyLong_Check(item.ptr())) return to_scalar(item);
  return {};
}

std::optional<DType> to_dtype(nb::handle name) {
  if (name.is_none()) return {};
  return parse_dtype(to_text(name, "dtype"));
}

Key to_key(nb::handle words) {
  std::array<u32, 4> values{};
  const bool four = PyTuple_Check(words.ptr()) && PyTuple_Size(words.ptr()) == 4;
  for (std::size_t n = 0; n < values.size(); ++n) {
    if (!four || !nb::try_cast(nb::handle(PyTuple_GetItem(words.ptr(), n)), values[n])) {
      reject_object(words, "key", "four 32-bit words");
    }
  }
  return Key::from_words(values);
}

nb::str to_python(DType dtype) { return nb::str(name_of(dtype).data(), name_of(dtype).size()); }

nb::tuple to_python(const Key& key) {
  const auto words = key.words();
  return nb::make_tuple(words[0], words[1], words[2], words[3]);
}

nb::tuple to_python(const Dims& dims) {
  nb::list values;
  for (const i64 value : dims) values.append(value);
  return nb::tuple(values);
}

nb::object to_python(const Scalar& number) {
  if (number.type() == DType::f64) return nb::float_(number.real());
  if (number.type() == DType::u64) return nb::int_(number.bits());
  return nb::int_(static_cast<i64>(number.bits()));
}

}  // namespace randjit::python
