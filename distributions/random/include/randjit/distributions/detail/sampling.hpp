#pragma once

#include "randjit/distributions/detail/recipe.hpp"
#include "randjit/distributions/engine.hpp"
#include "randjit/distributions/family.hpp"

// A family of single numbers on the native stream: its sampler, joined to a layout and an engine.

namespace randjit::detail {

/// A site's values start with the key's words, and go on with the parameters.
inline constexpr std::size_t key_words = 4;

struct Sampling {
  const Family* family;
  Engine engine;
  DType dtype;
  /// Positions may be any u64.
  bool indexed;
  /// Of a family with several results. `dtype` is then the one that decides its precision.
  std::span<const DType> dtypes{};
  /// If draws are the coordinates of Sobol points, the buffer with their direction numbers.
  std::optional<u32> directions{};

  Line results(const Site& at) const;
  Value element(const Site& at) const { return results(at)[0]; }
  Grouping grouping() const;
  GroupValues group(const Group& group, std::span<const Site> sites) const;
};

inline std::array<Value, key_words> key_at(const Site& at) {
  return {at.values[0], at.values[1], at.values[2], at.values[3]};
}

/// A parameter's number as a kernel is handed it.
Value passed_number(const Param& param, Scalar number, DType dtype);

}  // namespace randjit::detail
