#include "quasi_point.hpp"

#include <fmt/format.h>

#include <numbers>

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/core/math.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit::detail {

Value QuasiPoint::next_coordinate() {
  const Value dimension = dimension_;
  require(dimension < sobol_dimensions, [] {
    return fmt::format(
        "quasi is asked for, but an element makes more than {0} draws, and Sobol points have {0} "
        "dimensions; make fewer, or leave quasi out",
        sobol_dimensions);
  });
  dimension_ = min(dimension + 1, sobol_dimensions);
  const Run table{.buffer = directions_, .length = constant(DType::u32, 0), .checked = false};
  return sobol_coordinates([&](Value index) { return table.load(index, 1)[0]; }, number_,
                           min(dimension, sobol_dimensions - 1), 1, key_, true)[0];
}

Value normal_quantile(Value fraction) {
  const Value centred = fma(to_open_unit(fraction), 2, -1);
  const Value central = erfinv_central(centred);
  Var root(central);
  rarely(abs(centred) > 0.999, [&] { root = erfinv(centred); });
  return assume_number(std::numbers::sqrt2 * root.get());
}

std::string invertible_names() {
  std::vector<std::string_view> names;
  for (const Family& family : registered_families()) {
    if (family.spec().coordinates != 0) names.emplace_back(family.name());
  }
  return comma_list(names);
}

}  // namespace randjit::detail
