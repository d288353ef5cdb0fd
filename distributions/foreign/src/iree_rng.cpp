// IREE's lowering of stablehlo.rng: a hash of the coordinates, with no seed.

#include "call.hpp"

namespace randjit::detail {
namespace {

void lower(CheckedCall& call) {
  const DType type = call.dtype;
  const Slot low = call.real("minval", 0, type);
  const Slot high = call.real("maxval", 1, type);
  const bool fused = call.recipe.inputs.bake("fma", call.options.flag("fma", false));
  std::vector<Divisor> strides;
  for (const i64 stride : dense_strides(call.shape)) {
    strides.emplace_back(call.recipe, DType::u64, stride);
  }
  call.recipe.inputs.bake("axes", strides.size());
  define(call.recipe, [=](const Site& at) {
    Value hash = constant(DType::u32, 0);
    Value rest = at.position();
    for (const Divisor& stride : strides) {
      const auto [coordinate, remainder] =
          &stride == &strides.back() ? Divisor::Result{rest, rest} : stride.divide(at, rest);
      hash = ((hash + low_half(coordinate)) * 1103515245) + 12345;
      rest = remainder;
    }
    // IREE widens bf16 arithmetic to f32, and rounds only the range and the result.
    const DType wide = type == DType::bf16 ? DType::f32 : type;
    const Value start = cast(wide, at[low]);
    const Value scale = cast(wide, at[high] - at[low]) * cast(wide, constant(type, 2.3283064e-10));
    const Value count = cast(wide, hash);
    return cast(type, fused ? fma(count, scale, start) : (count * scale) + start);
  });
}

}  // namespace

Stream iree_rng_stream() {
  return {{"iree_rng",
           "stablehlo.rng on IREE",
           {},
           {"fma"},
           {{"uniform", {"minval", "maxval"}, dtypes_where(DType::f32, is_float)}}},
          lower};
}

}  // namespace randjit::detail
