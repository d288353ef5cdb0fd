#pragma once

#include "randjit/distributions/request.hpp"

namespace randjit::cli {

/// Sets each `name=value`, in place of any that the request has. A value is a number, a JSON list
/// or the path of a .npy file.
void apply_params(Request& request, std::span<const std::string> assignments);

}  // namespace randjit::cli
