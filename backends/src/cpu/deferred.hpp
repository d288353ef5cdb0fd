#pragma once

#include <functional>

#include "randjit/core/detail/device.hpp"

// A small first call does not wait for the compiler: it is interpreted, with the same bits, and a
// thread compiles the kernel for the calls to come.

namespace randjit::detail {

using Compile = std::function<std::shared_ptr<const Executable>(const Program&)>;

/// Whether `RANDJIT_WAIT_FOR_COMPILER` leaves that on.
bool defers_compiles();

std::shared_ptr<const Executable> deferred(Program program, Compile compile);

}  // namespace randjit::detail
