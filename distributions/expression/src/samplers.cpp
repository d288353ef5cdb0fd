#include "samplers.hpp"

#include <fmt/format.h>

namespace randjit::expression {
namespace {

/// A bf16 is the upper half of an f32, so adding 16 random bits carries with the right chance.
Value round_to_bf16(const Draws& draws, Value x) {
  const Value bits = bitcast<u32>(assume_number(x)) + cast<u32>(draws.bits(0, DType::u16));
  const Value upper = select(is_nan(x), 0x7fc0, bits >> 16);
  return bitcast<bf16>(cast<u16>(upper));
}

Value round_to_narrow(const Draws& draws, Value x, DType dtype) {
  constexpr u32 exponent_mask = 0x7f80'0000;
  constexpr u32 one_exponent = 1 << 23;
  const u32 least_normal = (127 + detail::least_exponent(dtype)) * one_exponent;
  const u32 digits = detail::row_of(dtype).fraction_bits;
  // The step above a huge f32 would be infinite, where these types saturate.
  if (is_quarter(dtype)) x = select(is_finite(x), clamp(x, -0x1p20, 0x1p20), x);
  const Value exponent = max(bitcast<u32>(assume_number(x)) & exponent_mask, least_normal);
  // The spacing of the dtype's values around x, and its reciprocal.
  const Value step = bitcast<f32>(exponent - (digits * one_exponent));
  const Value steps = abs(x) * bitcast<f32>(((254 + digits) * one_exponent) - exponent);
  const Value below = floor(steps);
  // The fraction has more than 16 bits only far down among the subnormals.
  const Value scaled = (steps - below) * 0x1p16;
  const Value threshold = floor(scaled);
  const Value leading = cast<f32>(cast<i32>(draws.bits(0, DType::u16)));
  const Value up = draws.refine(
      leading == threshold && scaled > threshold, leading < threshold, [&](Draws more) {
        return more.bits(0, DType::u64) < cast<u64>(ceil((scaled - threshold) * 0x1p64));
      });
  const Value size = select(up, below + 1, below) * step;
  return cast(dtype, copysign(size, x));
}

Value total_of(std::span<const Value> weights) {
  Value total = constant(DType::f64, 0);
  for (const Value& weight : weights) total = total + weight;
  return total;
}

/// Counts the cumulative shares that lie at or below a 32-bit word, with 53 more bits on a tie.
Value choose_component(const Draws& draws, std::span<const Value> weights) {
  const Value total = total_of(weights);
  const Value word = draws.bits(0, DType::u32);
  Line edges;
  Value before = constant(DType::f64, 0);
  Value passed = constant(DType::u32, 0);
  Value tie = false;
  for (const Value& weight : weights.first(weights.size() - 1)) {
    before = before + weight;
    edges.push_back(before / total * 0x1p32);
    passed = passed + cast<u32>(word > cast<u32>(edges.back()));
    tie = tie || word == cast<u32>(edges.back());
  }
  return draws.refine(tie, passed, [&](Draws more) {
    const Value fraction = more.unit(0, DType::f64);
    Value count = constant(DType::u32, 0);
    for (const Value& edge : edges) count = count + cast<u32>(fraction >= edge - cast<f64>(word));
    return count;
  });
}

}  // namespace

Value round_stochastically(const Draws& draws, Value x, DType dtype) {
  return dtype == DType::bf16 ? round_to_bf16(draws, x) : round_to_narrow(draws, x, dtype);
}

Family component_choice(std::size_t components) {
  Constraint some_weight{{},
                         "the weights must have a positive, finite sum",
                         [](std::span<const Value> weights, DType /*dtype*/) {
                           return total_of(weights) > 0 && is_finite(total_of(weights));
                         }};
  FamilySpec spec{.name = "mixture",
                  .outcome = Outcome::discrete,
                  .sample = choose_component,
                  .default_dtype = DType::u32};
  for (std::size_t n = 0; n < components; ++n) {
    spec.params.push_back(at_least(fmt::format("weights[{}]", n), 0).as(DType::f64));
    some_weight.params.push_back(spec.params.back().name);
  }
  spec.constraints.push_back(std::move(some_weight));
  return Family(std::move(spec));
}

}  // namespace randjit::expression
