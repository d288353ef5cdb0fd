#pragma once

#include <optional>
#include <span>

#include "randjit/core/detail/ir.hpp"
#include "randjit/core/scalar.hpp"

namespace randjit::detail {

/// A header for C++ and CUDA whose function `sample(key, position, params...)` returns the one
/// element that `program` stores. The program's parameters are that output, the key's two u64, the
/// position, and then one for each of `params`, which gives their names and defaults. Names appear
/// only in comments.
std::string emit_header(const Program& program,
                        std::span<const std::pair<std::string, std::optional<Scalar>>> params);

}  // namespace randjit::detail
