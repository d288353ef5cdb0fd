#pragma once

#include "randjit/core/detail/device.hpp"

namespace randjit::detail {

/// Runs a verified program in the plainest way, which defines what it means. Rejects a race.
void interpret(const Program& program, const Launch& launch);

}  // namespace randjit::detail
