#pragma once

#include "randjit/core/function_ref.hpp"

namespace randjit::python {

/// Runs `work` without the GIL. A long launch within it stops to run Python's signal handlers, and
/// ends with the exception that one raises.
void run_unlocked(FunctionRef<void()> work);

}  // namespace randjit::python
