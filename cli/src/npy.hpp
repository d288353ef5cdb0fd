#pragma once

#include "randjit/distributions/request.hpp"

namespace randjit::cli {

/// The tensor in the bytes of a .npy file, which it takes over.
OwnedTensor parse_npy(std::string bytes);

}  // namespace randjit::cli
