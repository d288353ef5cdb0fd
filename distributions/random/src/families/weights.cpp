#include "weights.hpp"

#include "randjit/core/detail/fail.hpp"

namespace randjit::families {

Param weights_param(std::string name, std::vector<f64> example) {
  Param param = at_least(std::move(name), 0);
  param.extent = Extent::vector;
  param.example_array = std::move(example);
  return param;
}

std::vector<f64> relative_weights(std::span<const f64> weights) {
  const f64 largest = std::ranges::max(weights);
  if (largest == 0) detail::reject(no_chance_error);
  std::vector<f64> scaled(weights.size());
  for (std::size_t n = 0; n < scaled.size(); ++n) scaled[n] = weights[n] / largest;
  return scaled;
}

}  // namespace randjit::families
