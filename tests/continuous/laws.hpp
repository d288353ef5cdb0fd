#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "randjit/core/dtype.hpp"

namespace randjit::test {

/// A family with a number for each parameter.
struct Case {
  std::string family;
  std::vector<f64> params;

  std::string to_string() const;
};

/// What a case should follow, from Boost.Math or a closed form.
struct Law {
  std::function<f64(long double)> cdf;
  /// The support. Results may touch a bound only if `closed`, or by overflowing to an infinite one.
  f64 low;
  f64 high;
  bool closed = false;
};

/// The law of the parameters as a sampler for `dtype` receives them.
Law law_of(const Case& which, DType dtype);

/// Ordinary and extreme parameters of every family. The first of each family is ordinary.
std::vector<Case> cases_for(DType dtype);

}  // namespace randjit::test
