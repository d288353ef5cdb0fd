#pragma once

#include "randjit/core/client.hpp"

namespace randjit::test {

/// A device that builds each kernel's CUDA source with the host's compiler and loops over the grid.
/// Undefined behaviour in the source traps. It needs no NVRTC, but a kernel takes long to build.
Client open_host_build();

}  // namespace randjit::test
