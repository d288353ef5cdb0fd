#pragma once

#include "randjit/core/dtype.hpp"

namespace randjit::detail {

/// The least output for which stores that bypass the host's caches are the quicker kind.
u64 bypass_threshold();

}  // namespace randjit::detail
