#pragma once

#include "randjit/distributions/draw.hpp"

namespace randjit {

/// A named family written in the expression language, which expressions can call.
struct Definition {
  std::string name;
  /// Each is a name, perhaps with a default, as in `scale=1`.
  std::vector<std::string> params{};
  /// Conditions on the parameters, as in `low < high`.
  std::vector<std::string> constraints{};
  std::string expression;

  bool operator==(const Definition&) const = default;
};

/// A distribution from its name, as in `normal`, or from an expression, as in
/// `clamp(normal(0, sigma), -1, 1)`. `params` gives the named distribution's parameters, or the
/// expression's free names. A lone call of a built-in family is that family itself.
///
/// Parsing a text again is cheap, and texts that differ only in their distributions' literal
/// parameters share kernels. The manual describes the language.
Distribution parse_distribution(std::string_view spec, std::span<const NamedParam> params = {},
                                std::span<const Definition> families = {});

struct NamedValue {
  std::string name;
  Value value;
};

/// `draw`, for a name or an expression. `params` are as for `parse_distribution`.
Value draw(std::string_view spec, const KeyArg& key, Value position, DType dtype,
           const std::vector<NamedValue>& params = {}, Engine engine = Engine::philox4x32_10);

/// The names of those `params` that are read whole, as lists or tables, and so do not broadcast.
std::vector<std::string> list_params(std::string_view spec, std::span<const NamedParam> params);

/// The value of an expression that has neither names nor draws, such as `-1e-3` or `2 * pi`.
Scalar parse_number(std::string_view text);

namespace detail {
/// For code that has no tables to read.
Distribution parse_with_data_compiled_in(std::string_view spec, std::span<const NamedParam> params,
                                         std::span<const Definition> families);
}  // namespace detail

}  // namespace randjit
