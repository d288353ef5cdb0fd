#pragma once

#include <randjit_llvm.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "randjit/codegen/detail/llvm.hpp"
#include "randjit/core/detail/evaluate.hpp"

namespace randjit::detail {

/// A 16-bit float travels in the low bits of a float's register.
template <DType To, DType From>
float convert_in_register(float value) {
  const u64 bits = truncate_to(From, std::bit_cast<u32>(value));
  return std::bit_cast<float>(static_cast<u32>(convert(To, From, bits)));
}

template <class Function>
RandjitLlvmImport provide(const char* name, Function* function) {
  return {name, reinterpret_cast<void*>(function)};
}

/// All that a kernel may call. Most stand in for instructions that older processors lack.
inline auto kernel_imports() {
  return std::array{
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it views a literal.
      provide(move_lines_symbol.data(), move_lines),
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): so does this.
      provide(mix_blocks_symbol.data(), mix_blocks),
      provide("memcpy", std::memcpy),
      provide("memmove", std::memmove),
      provide("memset", std::memset),
      provide("fma", ::fma),
      provide("fmaf", ::fmaf),
      provide("floor", ::floor),
      provide("floorf", ::floorf),
      provide("trunc", ::trunc),
      provide("truncf", ::truncf),
      provide("nearbyint", ::nearbyint),
      provide("nearbyintf", ::nearbyintf),
      provide("rint", ::rint),
      provide("rintf", ::rintf),
      provide("roundeven", ::roundeven),
      provide("roundevenf", ::roundevenf),
      provide("__extendhfsf2", convert_in_register<DType::f32, DType::f16>),
      provide("__truncsfhf2", convert_in_register<DType::f16, DType::f32>),
      provide("__truncsfbf2", convert_in_register<DType::bf16, DType::f32>),
  };
}

}  // namespace randjit::detail
