#pragma once

#include "randjit/c/randjit.h"
#include "randjit/core/function_ref.hpp"

namespace randjit::c {

/// Turns what `call` throws into a status, and keeps its message for `randjit_last_error`.
randjit_status guarded(FunctionRef<void()> call) noexcept;

}  // namespace randjit::c
