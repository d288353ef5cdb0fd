#pragma once

#include <string>

#include "randjit/core/function_ref.hpp"

namespace randjit::detail {

/// What `work` returns in a forked child, which leaves this process as it was. Throws an
/// `unavailable` error if the child cannot start, dies or stalls.
std::string in_child(FunctionRef<std::string()> work);

}  // namespace randjit::detail
