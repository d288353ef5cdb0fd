#include "plain_call.hpp"

namespace randjit::python {

bool are_same(const Numbers& a, const Numbers& b) {
  return std::ranges::equal(
      a, b, [](const std::optional<Scalar>& x, const std::optional<Scalar>& y) {
        return x && y ? x->type() == y->type() && x->bits() == y->bits() : !x && !y;
      });
}

std::optional<Dims> plain_shape(nb::handle shape, i64 most) {
  const auto extent = [](PyObject* object) -> i64 {
    int overflow = 0;
    return PyLong_CheckExact(object) ? PyLong_AsLongLongAndOverflow(object, &overflow) : -1;
  };
  const bool is_tuple = PyTuple_CheckExact(shape.ptr());
  const Py_ssize_t rank = is_tuple ? PyTuple_Size(shape.ptr()) : 1;
  if (rank > static_cast<Py_ssize_t>(max_rank)) return {};
  Dims dims;
  i64 count = 1;
  for (Py_ssize_t axis = 0; axis < rank && !shape.is_none(); ++axis) {
    dims.push_back(extent(is_tuple ? PyTuple_GetItem(shape.ptr(), axis) : shape.ptr()));
    if (dims.back() < 1 || dims.back() > most / count) return {};
    count *= dims.back();
  }
  return dims;
}

nb::object empty_array(nb::handle shape, nb::handle numpy_dtype) {
  // Never released. The GIL guards it, and a static's own guard could deadlock with that.
  static constinit PyObject* empty = nullptr;
  if (empty == nullptr)
    empty = nb::object(nb::module_::import_("numpy").attr("empty")).release().ptr();
  const nb::object extents = shape.is_none() ? nb::tuple() : nb::borrow(shape);
  const std::array arguments{extents.ptr(), numpy_dtype.ptr()};
  return checked(PyObject_Vectorcall(empty, arguments.data(), 2, nullptr));
}

}  // namespace randjit::python
