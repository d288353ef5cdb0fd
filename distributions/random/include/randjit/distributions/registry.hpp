#pragma once

#include "randjit/distributions/family.hpp"

namespace randjit {

/// The built-in families.
std::span<const Family> registered_families();

/// A built-in family by name, in any letter case: `family("normal")(0.0, 0.02)`.
const Family& family(std::string_view name);

}  // namespace randjit
