#pragma once

#include "row_slots.hpp"

namespace randjit::detail {

/// The kernel that runs a job's recipe over its rows, and stores the results.
Program trace_fill_kernel(const Blueprint& blueprint);

}  // namespace randjit::detail
