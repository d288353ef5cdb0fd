#pragma once

#include "randjit/core/client.hpp"

namespace randjit::detail {

/// A client that compiles and loads the kernels that `client` would launch, and runs none. It
/// touches no memory, so its tensors need not hold anything yet.
Client rehearsal_of(const Client& client);

/// Such a client cannot read memory.
bool is_rehearsal(const Client& client);

}  // namespace randjit::detail
