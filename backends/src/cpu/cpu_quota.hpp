#pragma once

#include "randjit/core/dtype.hpp"

namespace randjit::detail {

/// How many cores' worth of time this process's cgroup and those above it allow, rounded up. The
/// largest u64 if there is no quota, or none can be read.
u64 cores_in_quota();

}  // namespace randjit::detail
