#include "weights.hpp"

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/core/math.hpp"

namespace randjit::families {

Param weights_param(std::string name, std::vector<f64> example) {
  Param param = at_least(std::move(name), 0);
  param.extent = Extent::vector;
  param.example_array = std::move(example);
  return param;
}

std::array<Param, 2> weights_or_logits(std::vector<f64> example) {
  Param weights = weights_param("weights", std::move(example));
  Param logits{.name = "logits", .domain = {.includes_low = true}, .extent = Extent::vector};
  weights.optional = logits.optional = true;
  return {weights, logits};
}

/// The library's own exp gives the same weights on every machine.
void logits_to_weights(const Client& client, const Param& /*param*/, std::span<f64> rows,
                       std::size_t length) {
  for (std::size_t first = 0; first < rows.size(); first += length) {
    const f64 largest = std::ranges::max(rows.subspan(first, length));
    for (f64& logit : rows.subspan(first, length)) {
      if (logit > -std::numeric_limits<f64>::infinity()) logit -= largest;
    }
  }
  // Never destroyed, like the registry.
  static const auto& exponentiate = *new Kernel("exponentiate", [](Unit unit, Out<f64> x) {
    x.store(unit.absolute_pos(), exp(x.load(unit.absolute_pos())));
  });
  constexpr u32 units = 256;
  const Handle memory = client.create_from(rows);
  exponentiate.launch(client, {ceil_div(rows.size(), u64{units})}, {units},
                      TensorRef(memory, DType::f64, {std::ssize(rows)}));
  client.read_into(memory, std::as_writable_bytes(rows));
}

std::vector<f64> relative_weights(std::span<const f64> weights) {
  const f64 largest = std::ranges::max(weights);
  if (largest == 0) detail::reject(no_chance_error);
  std::vector<f64> scaled(weights.size());
  for (std::size_t n = 0; n < scaled.size(); ++n) scaled[n] = weights[n] / largest;
  return scaled;
}

}  // namespace randjit::families
