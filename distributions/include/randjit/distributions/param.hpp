#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>

#include "randjit/core/value.hpp"

namespace randjit {

/// An interval of numbers. It never holds NaN.
struct Domain {
  f64 low = -std::numeric_limits<f64>::infinity();
  f64 high = std::numeric_limits<f64>::infinity();
  bool includes_low = false;
  bool includes_high = false;

  bool contains(f64 number) const {
    return (includes_low ? number >= low : number > low) &&
           (includes_high ? number <= high : number < high);
  }
  /// As in `[0, inf)`.
  std::string to_string() const;
};

/// One parameter of a family. Start from a function below, as in
/// `positive("scale").defaults_to(1)`.
struct Param {
  std::string name;
  Domain domain{};
  /// A valid value. It stands in for the invalid elements of a tensor, and in listings and tests.
  Scalar example = 1;
  std::optional<Scalar> default_value{};
  /// What the sampler receives, whether the caller gave a scalar or a tensor of any dtype. By
  /// default `Draws::real()`. An integer type takes only whole numbers.
  std::optional<DType> type{};
  /// A tensor's elements reach the sampler in their own dtype, and unchecked.
  bool raw_tensors = false;

  /// Also makes it the example.
  Param defaults_to(Scalar value) const;
  Param for_example(Scalar value) const;
  Param as(DType received_type) const;

  DType type_for(DType dtype) const {
    return type.value_or(dtype == DType::f64 ? DType::f64 : DType::f32);
  }
};

Param finite(std::string name);
Param positive(std::string name);
/// Finite, and `low` or more.
Param at_least(std::string name, f64 low);
/// In [low, high].
Param between(std::string name, f64 low, f64 high);

/// A rule over several parameters or the dtype. Scalars that break it are an error, and elements of
/// tensors that break it give `invalid_value`.
struct Constraint {
  /// The parameters that it reads, by name.
  std::vector<std::string> params;
  /// As in "low must be below high".
  std::string rule;
  /// Takes those parameters in that order, and the dtype of the result.
  std::function<Value(std::span<const Value>, DType)> holds;
};

/// `low` is below `high`.
Constraint ordered(const std::string& low, const std::string& high);

/// The typical result, which `median` works out from `params`, does not overflow the dtype.
Constraint median_fits(std::vector<std::string> params,
                       std::function<Value(std::span<const Value>)> median);

}  // namespace randjit
