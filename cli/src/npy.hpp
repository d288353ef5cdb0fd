#pragma once

#include "randjit/distributions/request.hpp"

namespace randjit::cli {

/// The tensor in the bytes of a .npy file, which it takes over.
OwnedTensor parse_npy(std::string bytes);

/// The bytes that NumPy's format puts before a dense tensor.
std::string npy_header(DType dtype, const Dims& shape);

}  // namespace randjit::cli
