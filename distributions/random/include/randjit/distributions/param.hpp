#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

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

/// How much of a tensor one value of a parameter is. event.hpp explains all but the first.
enum class Extent : u8 {
  element,  ///< A number for each element of the output.
  draw,     ///< A number for each draw, so the same along the output's last axis.
  vector,   ///< The tensor's last axis.
  matrix,   ///< Its last two axes.
  table,    ///< All of a dense tensor with one axis. The sampler gets the number of its buffer.
};

/// Marks an end of a range of integers. It is received as u64 for a u64 result, otherwise as i64.
enum class RangeEnd : u8 {
  none,
  first,
  /// May be one more than that type holds, and then wraps to the type's minimum.
  past_last,
};

/// Marks an end of a continuous family's support. It is received in f64, or in f32 if it was given
/// in no more than that, so that rounding cannot carry a result past it.
enum class Bound : u8 { none, lower, upper };

/// One parameter of a family. Start from a function below, as in
/// `positive("scale").defaults_to(1)`.
struct Param {
  /// From this size on, an integer for a float parameter with `raw_tensors` is passed as it is.
  static constexpr f64 least_long_integer = 0x1p52;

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
  RangeEnd range_end = RangeEnd::none;
  Extent extent = Extent::element;
  /// The example of a vector or matrix, in row-major order.
  std::vector<f64> example_array{};
  /// It has no default but may be left out, which binds it to NaN.
  bool optional = false;
  Bound bound = Bound::none;

  /// Also makes it the example.
  Param defaults_to(Scalar value) const;
  Param for_example(Scalar value) const;
  Param as(DType received_type) const;
  Param as(Bound end) const;

  DType type_for(DType dtype) const {
    if (range_end != RangeEnd::none) return dtype == DType::u64 ? DType::u64 : DType::i64;
    return type.value_or(detail::working_type(dtype));
  }
  /// The type in which a kernel is handed this number.
  DType passed_as(Scalar number, DType dtype) const;
  /// The number of axes that one value has.
  std::size_t rank() const {
    if (extent == Extent::matrix) return 2;
    return extent == Extent::vector || extent == Extent::table ? 1 : 0;
  }

  /// A value of any type as the sampler gets it, when the result is stored as `dtype`.
  Value receive(Value given, DType dtype) const;
  /// Whether such a value is valid.
  Value accepts(Value given, DType dtype) const;
  /// What `accepts` asks, as in `in [0, 1]`.
  std::string allowed(DType dtype) const;
};

Param finite(std::string name);
Param positive(std::string name);
/// Positive, or infinity, where the law has a limit.
Param positive_or_infinite(std::string name);
/// Finite, and `low` or more.
Param at_least(std::string name, f64 low);
/// In [low, high].
Param between(std::string name, f64 low, f64 high);

/// A rule over several parameters or the dtype. Breaking it is an error.
struct Constraint {
  /// The parameters that it reads, by name.
  std::vector<std::string> params;
  /// As in "low must be below high".
  std::string rule;
  /// Takes those parameters in that order, and the dtype of the result.
  std::function<Value(std::span<const Value>, DType)> holds;
};

/// The typical result, which `median` works out from `params`, does not overflow the dtype.
Constraint median_fits(std::vector<std::string> params,
                       std::function<Value(std::span<const Value>)> median);

}  // namespace randjit
