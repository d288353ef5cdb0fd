// cubek's three distributions. All compute in f32.

#include <numbers>

#include "cubek_layout.hpp"
#include "randjit/core/math.hpp"
#include "randjit/distributions/blocks.hpp"

namespace randjit::detail {
namespace {

Value multiply_add(bool fused, Value a, Value b, Value c) {
  return fused ? fma(a, b, c) : (a * b) + c;
}

CubekRound uniform(CheckedCall& call, bool fused) {
  const Slot low = call.real("minval", 0, DType::f32);
  const Slot high = call.real("maxval", 1, DType::f32);
  return {1, 1, {}, [=, dtype = call.dtype](const Site& at, const Line& words, Value /*which*/) {
            return cast(dtype, multiply_add(fused, to_unit(words[0]), at[high] - at[low], at[low]));
          }};
}

CubekRound bernoulli(CheckedCall& call) {
  const Slot p = call.probability(DType::f32);
  return {1, 1, {}, [=, dtype = call.dtype](const Site& at, const Line& words, Value /*which*/) {
            return cast(dtype, to_unit(words[0]) < at[p]);
          }};
}

/// Box-Muller's radius, cosine and sine.
Line polar_pair(const Line& words) {
  const auto open_unit = [](Value word) { return cast<f32>(cast<i32>(word >> 9) + 1) / 8388609; };
  const Value angle = open_unit(words[1]) * (2 * std::numbers::pi);
  return {sqrt(-2 * log_positive(open_unit(words[0]))), cos(angle), sin(angle)};
}

CubekRound normal(CheckedCall& call, bool fused) {
  const Slot mean = call.real("mean", 0, DType::f32);
  const Slot std = call.deviation(DType::f32);
  return {2, 2, polar_pair,
          [=, dtype = call.dtype](const Site& at, const Line& polar, Value which) {
            const Value side = select(which == 0, polar[1], polar[2]);
            return cast(dtype, multiply_add(fused, polar[0] * at[std], side, at[mean]));
          }};
}

void lower(CheckedCall& call) {
  const CubekLayout layout(call);
  const bool fused = call.recipe.inputs.bake("fma", call.options.flag("fma", false));
  if (call.given.custom) {
    lower_cubek_family(call, layout);
  } else if (call.distribution == "bernoulli") {
    layout.define(call.recipe, bernoulli(call));
  } else {
    layout.define(call.recipe, (call.distribution == "uniform" ? uniform : normal)(call, fused));
  }
}

}  // namespace

Stream cubek_stream() {
  const auto numbers = dtypes_where(DType::f32, is_number);
  return {{"cubek",
           "cubek-random as of December 2025, on cubecl 0.9",
           {"seed"},
           {"launch", "launch_seeds", "cube_dim", "plane_size", "fma"},
           {{"uniform", {"minval", "maxval"}, numbers},
            {"normal", {"mean", "std"}, numbers},
            {"bernoulli", {"p"}, dtypes_where(DType::boolean, any_dtype)}}},
          lower};
}

}  // namespace randjit::detail
