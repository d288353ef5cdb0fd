#pragma once

#include "arguments.hpp"
#include "randjit/core/function_ref.hpp"

// What filling, sampling and plans share.

namespace randjit::python {

/// `dtype` is a name, or None.
DType dtype_or_default(nb::handle dtype, const Distribution& distribution);
/// `dtypes` is a name, None, or a tuple with a name for each result.
std::vector<DType> dtypes_or_default(nb::handle dtypes, const Distribution& distribution);
/// `shape` may be None.
Dims shape_or_default(nb::handle shape, const Distribution& distribution,
                      const FillOptions& options, const KeySource& key = Key{});

/// Where a DeviceGenerator lives. For any other key, the host.
Place place_of_key(nb::handle key);

/// Runs `call` with the key, or with the next one if it is a generator, which a failure leaves as
/// it was. The GIL orders threads that share one on the host. `waits` says that the caller gave no
/// stream, and so expects nothing to be left in the queue.
void with_key(nb::handle key, const Client& client, bool waits, FunctionRef<KeySource()> plain,
              FunctionRef<void(const KeySource&)> call);

}  // namespace randjit::python
