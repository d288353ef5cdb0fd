#include "calls.hpp"

#include "randjit/distributions/defaults.hpp"

namespace randjit::python {

DType dtype_or_default(nb::handle dtype, const Distribution& distribution) {
  return dtype.is_none() ? default_dtype_for(distribution) : *to_dtype(dtype);
}

Dims shape_or_default(nb::handle shape, const Distribution& distribution,
                      const FillOptions& options, const KeySource& key) {
  // No array with axes fits a shape of ().
  const bool is_open = shape.is_none() || (PyTuple_Check(shape.ptr()) && nb::len(shape) == 0);
  return is_open ? default_shape_for(distribution, options, key) : to_dims(shape, "shape");
}

void with_key(nb::handle key, const Client& client, FunctionRef<KeySource()> plain,
              FunctionRef<void(const KeySource&)> call) {
  if (PyTuple_Check(key.ptr()) || !nb::isinstance<Generator>(key)) return call(plain());
  detail::require_no_capture(client);
  nb::cast<Generator&>(key).with_next_key([&](const Key& next) { call(next); });
}

}  // namespace randjit::python
