#pragma once

#include "randjit/core/value.hpp"

// cuRAND's conversions, which PyTorch uses too. Each takes u32 words, and gives an f32 for every
// word or an f64 for every two.

namespace randjit::detail {

/// In (0, 1].
Line curand_uniforms(const Line& words, DType type);

/// Box-Muller pairs, sine first.
Line curand_normals(const Line& words, DType type);

}  // namespace randjit::detail
