#pragma once

#include "randjit/core/client.hpp"
#include "randjit/core/detail/inputs.hpp"

namespace randjit::detail {

/// Queues a kernel of the library's own whose parameters vary from call to call, as a `Kernel`'s
/// cannot. `body` takes the inputs' values, and may depend only on what `inputs` has baked.
void launch(const Client& client, Inputs& inputs, CubeCount count, CubeDim dim,
            FunctionRef<void(const Line&)> body);

}  // namespace randjit::detail
