#pragma once

#include "randjit/distributions/event.hpp"

// What the families with vector parameters share.

namespace randjit::families {

inline constexpr std::string_view no_chance_error =
    "gives no class a chance; at least one must have some";

/// A vector of finite numbers, none of them negative.
Param weights_param(std::string name, std::vector<f64> example);

/// Two vectors, of which a call gives one.
std::array<Param, 2> weights_or_logits(std::vector<f64> example);
/// A `TableSpec::convert` for the second.
void logits_to_weights(const Client& client, const Param& param, std::span<f64> rows,
                       std::size_t length);

/// The weights over the largest of them, so that sums cannot overflow. Rejects all zeros.
std::vector<f64> relative_weights(std::span<const f64> weights);

}  // namespace randjit::families
