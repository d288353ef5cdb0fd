#pragma once

#include "randjit/distributions/event.hpp"

namespace randjit::families {

/// What the masses of an alias table's classes add up to.
inline constexpr u64 whole_mass = u64{1} << 63;

/// The `TableSpec::queue` of categorical. A number out of range fails a launch and counts as a
/// class with no chance. So does a row in which no class has one, which then gives class 0.
void queue_alias_tables(const Client& client, const Param& param, const TensorRef& rows,
                        const TensorRef& tables);

}  // namespace randjit::families
