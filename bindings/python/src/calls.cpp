#include "calls.hpp"

#include "randjit/distributions/defaults.hpp"
#include "randjit/distributions/detail/reduction.hpp"
#include "randjit/distributions/device_generator.hpp"
#include "unlocked.hpp"

namespace randjit::python {

DType dtype_or_default(nb::handle dtype, const Distribution& distribution) {
  return dtype.is_none() ? default_dtype_for(distribution) : *to_dtype(dtype);
}

std::vector<DType> dtypes_or_default(nb::handle dtypes, const Distribution& distribution) {
  if (dtypes.is_none()) return default_dtypes_for(distribution);
  if (!PyTuple_Check(dtypes.ptr())) return detail::dtypes_for(distribution, {*to_dtype(dtypes)});
  std::vector<DType> given;
  for (const nb::handle name : dtypes) given.push_back(parse_dtype(to_text(name, "a dtype")));
  return detail::dtypes_for(distribution, given);
}

Dims shape_or_default(nb::handle shape, const Distribution& distribution,
                      const FillOptions& options, const KeySource& key) {
  // No array with axes fits a shape of ().
  const bool is_open = shape.is_none() || (PyTuple_Check(shape.ptr()) && nb::len(shape) == 0);
  return is_open ? default_shape_for(distribution, options, key) : to_dims(shape, "shape");
}

Place place_of_key(nb::handle key) {
  if (PyTuple_Check(key.ptr()) || !nb::isinstance<DeviceGenerator>(key)) return Place::host();
  return nb::cast<const DeviceGenerator&>(key).key().place();
}

void with_key(nb::handle key, const Client& client, bool waits, FunctionRef<KeySource()> plain,
              FunctionRef<void(const KeySource&)> call) {
  if (PyTuple_Check(key.ptr())) return call(plain());
  if (nb::isinstance<Generator>(key)) {
    detail::require_no_capture(client);
    return nb::cast<Generator&>(key).with_next_key([&](const Key& next) { call(next); });
  }
  if (!nb::isinstance<DeviceGenerator>(key)) return call(plain());
  auto& generator = nb::cast<DeviceGenerator&>(key);
  client.require_reachable(generator.key().place(), "the generator");
  call(generator.key());
  run_unlocked([&] {
    generator.advance(client);
    if (waits) client.sync();
  });
}

}  // namespace randjit::python
