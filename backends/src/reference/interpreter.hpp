#pragma once

#include "randjit/core/detail/device.hpp"

namespace randjit::detail {

/// Runs a verified program in the plainest way, which defines what it means. Rejects a race.
/// Returns false if it gave up half way, after about `most_steps` instructions.
bool interpret(const Program& program, const Launch& launch, u64 most_steps = ~u64{0});

}  // namespace randjit::detail
