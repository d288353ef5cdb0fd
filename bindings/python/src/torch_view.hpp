#pragma once

#include "convert.hpp"
#include "randjit/core/tensor.hpp"

namespace randjit::python {

/// A view of one of PyTorch's tensors, through DLPack's C functions, so that no release of
/// PyTorch is built in. Empty for anything but a plain tensor or parameter with strided memory that
/// our kernels reach, and always until `randjit.torch` is imported.
std::optional<TensorRef> plain_torch_view(nb::handle tensor);

}  // namespace randjit::python
