#include "randjit/distributions/param.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace randjit {

std::string Domain::to_string() const {
  return fmt::format("{}{}, {}{}", includes_low ? '[' : '(', low, high, includes_high ? ']' : ')');
}

Param Param::defaults_to(Scalar value) const {
  Param param = for_example(value);
  param.default_value = value;
  return param;
}

Param Param::for_example(Scalar value) const {
  Param param = *this;
  param.example = value;
  return param;
}

Param Param::as(DType received_type) const {
  Param param = *this;
  param.type = received_type;
  return param;
}

Param finite(std::string name) { return {std::move(name)}; }
Param positive(std::string name) { return {std::move(name), {.low = 0}}; }

Param at_least(std::string name, f64 low) {
  return {std::move(name), {.low = low, .includes_low = true}, std::max(low, 1.0)};
}

Param between(std::string name, f64 low, f64 high) {
  return {std::move(name), {low, high, true, true}, std::min(std::max(low, 1.0), high)};
}

Constraint ordered(const std::string& low, const std::string& high) {
  return {{low, high},
          fmt::format("{} must be below {}", low, high),
          [](std::span<const Value> bounds, DType /*dtype*/) { return bounds[0] < bounds[1]; }};
}

Constraint median_fits(std::vector<std::string> params,
                       std::function<Value(std::span<const Value>)> median) {
  return {std::move(params), "the median result must fit the dtype",
          [median = std::move(median)](std::span<const Value> values, DType dtype) {
            const Value typical = median(values);
            if (is_float(dtype)) return is_finite(cast(dtype, typical));
            const Value wide = cast<f64>(typical);
            return wide >= Scalar::from_bits(dtype, min_bits(dtype)).real() &&
                   wide <= static_cast<f64>(max_bits(dtype));
          }};
}

}  // namespace randjit
