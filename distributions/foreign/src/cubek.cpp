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

CubekRound uniform(StreamJob& job, bool fused) {
  const Slot low = job.real("minval", 0, DType::f32);
  const Slot high = job.real("maxval", 1, DType::f32);
  return {1, 1, {}, [=, dtype = job.dtype](const Site& at, const Line& words, Value /*which*/) {
            return cast(dtype, multiply_add(fused, to_unit(words[0]), at[high] - at[low], at[low]));
          }};
}

CubekRound bernoulli(StreamJob& job) {
  const Slot p = job.probability(DType::f32);
  return {1, 1, {}, [=, dtype = job.dtype](const Site& at, const Line& words, Value /*which*/) {
            return cast(dtype, to_unit(words[0]) < at[p]);
          }};
}

/// Box-Muller's radius, cosine and sine.
Line polar_pair(const Line& words) {
  const auto open_unit = [](Value word) { return cast<f32>(cast<i32>(word >> 9) + 1) / 8388609; };
  const Value angle = open_unit(words[1]) * (2 * std::numbers::pi);
  return {sqrt(-2 * log_positive(open_unit(words[0]))), cos(angle), sin(angle)};
}

CubekRound normal(StreamJob& job, bool fused) {
  const Slot mean = job.real("mean", 0, DType::f32);
  const Slot std = job.deviation(DType::f32);
  return {2, 2, polar_pair, [=, dtype = job.dtype](const Site& at, const Line& polar, Value which) {
            const Value side = select(which == 0, polar[1], polar[2]);
            return cast(dtype, multiply_add(fused, polar[0] * at[std], side, at[mean]));
          }};
}

void plan(StreamJob& job) {
  const CubekLayout layout(job);
  const bool fused = job.recipe.bake(job.options.flag("fma", false));
  if (job.call.custom) {
    plan_cubek_family(job, layout);
  } else if (job.distribution == "bernoulli") {
    layout.define(job.recipe, bernoulli(job));
  } else {
    layout.define(job.recipe, (job.distribution == "uniform" ? uniform : normal)(job, fused));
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
          plan};
}

}  // namespace randjit::detail
