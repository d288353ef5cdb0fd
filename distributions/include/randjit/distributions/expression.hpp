#pragma once

#include "randjit/distributions/family.hpp"

namespace randjit {

/// A distribution from its name, as in `normal`, or from an expression, as in
/// `clamp(normal(0, sigma), -1, 1)`. `params` gives the named distribution's parameters, or the
/// expression's free names. A lone call of a built-in family is that family itself.
///
/// Parsing a text again is cheap, and texts that differ only in their distributions' literal
/// parameters share kernels. docs/expressions.md describes the language.
Distribution parse_distribution(std::string_view spec, std::span<const NamedParam> params = {});

}  // namespace randjit
