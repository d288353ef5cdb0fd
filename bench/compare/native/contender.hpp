#pragma once

// The C interface that native.py loads. A contender makes one fill, and is looped over here so that
// Python's cost for a call does not count.

#include <functional>

#include "randjit/core/dtype.hpp"
#include "randjit/core/function_ref.hpp"

namespace randjit::bench {

using Contender = std::function<void()>;

/// A contender for the caller to own, or null after a failure that `compare_error` describes.
Contender* made_by(FunctionRef<Contender()> make) noexcept;

}  // namespace randjit::bench
