#include "randjit/core/detail/launch.hpp"

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/device.hpp"

namespace randjit::detail {

void launch(const Client& client, Inputs& inputs, CubeCount count, CubeDim dim,
            FunctionRef<void(const Line&)> body) {
  if (count.empty()) return;
  require_within_limits(client.properties(), count, dim);
  for (int axis = 0; axis < 3; ++axis) inputs.bake("units", dim[axis]);
  inputs.id().mark_lasting();
  const auto trace = [&] {
    Builder builder(inputs.id().name(), dim);
    builder.rolls_loops = false;
    body(inputs.declare(builder));
    return builder.finish();
  };
  client.device().kernel(inputs.id(), trace)->launch({inputs.words(), count, client.queue()});
}

}  // namespace randjit::detail
