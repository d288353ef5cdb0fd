#pragma once

#include <functional>
#include <string_view>

#include "randjit/core/tensor.hpp"

namespace randjit::bench {

/// Queues cuRAND's Philox fill of `out` on the default stream of GPU 0, or runs it if `out` is on
/// the host. Empty if `out` is elsewhere, or cuRAND is not installed or has no such dtype.
std::function<void()> curand_fill(std::string_view distribution, const TensorRef& out);

}  // namespace randjit::bench
