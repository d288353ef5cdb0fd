#pragma once

#include "arguments.hpp"
#include "randjit/core/function_ref.hpp"

namespace randjit::python {

/// Queues a fill of the tensor that it is given.
using Filler = FunctionRef<void(const TensorRef&)>;

/// Fills the caller's tensor without the GIL, and waits unless the caller gave a stream.
void fill_given(const Arguments& arguments, const Client& client, const TensorRef& out,
                Filler fill);

/// Fills a dense host array from `allocate(shape, dtype, bytes)`, through the device's memory if it
/// has its own.
nb::object fill_new(Arguments& arguments, const Client& client, nb::handle allocate, DType dtype,
                    const Dims& shape, Filler fill);

}  // namespace randjit::python
