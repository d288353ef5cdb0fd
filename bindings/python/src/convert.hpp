#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string_view>

#include "randjit/core/dims.hpp"
#include "randjit/core/scalar.hpp"
#include "randjit/distributions/key.hpp"

// Python objects as plain values. Errors call the object `argument`.

namespace randjit::python {

namespace nb = nanobind;

/// Rejects an object, showing it as Python would.
[[noreturn]] void reject_object(nb::handle object, std::string_view argument,
                                std::string_view allowed);

/// The result lives as long as the object.
std::string_view to_text(nb::handle object, std::string_view argument);
i64 to_integer(nb::handle object, std::string_view argument);
/// An integer, or a sequence of them.
Dims to_dims(nb::handle object, std::string_view argument);
/// Empty unless the object is one of Python's or NumPy's numbers.
std::optional<Scalar> to_scalar(nb::handle object);
/// A dtype's name, or None.
std::optional<DType> to_dtype(nb::handle name);
/// A tuple of `Key::words()`.
Key to_key(nb::handle words);

nb::str to_python(DType dtype);
nb::tuple to_python(const Key& key);
nb::tuple to_python(const Dims& dims);
nb::object to_python(const Scalar& number);

/// Takes over a reference that the C API returned, or raises its error.
nb::object checked(PyObject* result);

}  // namespace randjit::python
