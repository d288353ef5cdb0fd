#pragma once

#include "randjit/distributions/family.hpp"

// Distributions given as data, which is compiled into the kernel.

namespace randjit::expression {

/// Uniform within each bin, which is chosen by its weight.
Family histogram(std::span<const f64> edges, std::span<const f64> weights);

/// Linear between the points of an inverse CDF. No probabilities means evenly spaced ones.
Family quantiles(std::span<const f64> values, std::span<const f64> probabilities);

/// The elements of a list that parameter `name` holds.
std::vector<f64> read_list(const NamedParam& param);

}  // namespace randjit::expression
