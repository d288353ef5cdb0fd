// The types and helpers that stand ahead of a kernel's source.

#include "randjit/core/detail/evaluate_aes.hpp"
#include "syntax.hpp"

namespace randjit::detail::c {

std::string_view integer_types() {
  return R"(typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;

)";
}

// Wide accesses are written in PTX because the optimiser may split a vector store in order to
// share its parts with the scalar path beside it. `keep` hides where a value came from, or the
// optimiser would compute it again in each pass of a loop to save a register.
std::string_view wide_accesses() {
  return R"(#ifdef __CUDA_ARCH__
__device__ __forceinline__ u32 keep(u32 x) { asm volatile("" : "+r"(x)); return x; }
__device__ __forceinline__ u64 keep(u64 x) { asm volatile("" : "+l"(x)); return x; }
__device__ __forceinline__ void store_words(u64 to, u32 a) {
  asm volatile("st.global.b32 [%0], %1;" :: "l"(to), "r"(a) : "memory");
}
__device__ __forceinline__ void store_words(u64 to, u32 a, u32 b) {
  asm volatile("st.global.v2.b32 [%0], {%1, %2};" :: "l"(to), "r"(a), "r"(b) : "memory");
}
__device__ __forceinline__ void store_words(u64 to, u32 a, u32 b, u32 c, u32 d) {
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};"
               :: "l"(to), "r"(a), "r"(b), "r"(c), "r"(d) : "memory");
}
__device__ __forceinline__ void load_words(u64 from, u32& a) {
  asm volatile("ld.global.b32 %0, [%1];" : "=r"(a) : "l"(from) : "memory");
}
__device__ __forceinline__ void load_words(u64 from, u32& a, u32& b) {
  asm volatile("ld.global.v2.b32 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : "l"(from) : "memory");
}
__device__ __forceinline__ void load_words(u64 from, u32& a, u32& b, u32& c, u32& d) {
  asm volatile("ld.global.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "l"(from) : "memory");
}
__device__ __forceinline__ u32 set_if(bool condition, u32 word, u32 bits) {
  asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p or.b32 %0, %0, %2; }"
      : "+r"(word) : "r"(u32(condition)), "r"(bits));
  return word;
}
#endif

)";
}

std::string half_conversions(std::string_view qualifiers) {
  std::string text = R"(#ifdef __CUDA_ARCH__
@ float from_f16(u16 bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
@ u32 to_f16_pair(float low, float high) {
  u32 bits;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(low), "f"(high));
#else
  u16 a, b;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(a) : "f"(low));
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(b) : "f"(high));
  bits = a | u32(b) << 16;
#endif
  return bits;
}
#endif

@ float from_bf16(u16 bits) { return __uint_as_float(u32(bits) << 16); }
@ u32 to_bf16_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
  u32 bits;
  asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(low), "f"(high));
  return bits;
#else
  const u32 a = __float_as_uint(low), b = __float_as_uint(high);
  return (low != low ? 0x7fffu : (a + 0x7fffu + (a >> 16 & 1u)) >> 16) |
         (high != high ? 0x7fffu : (b + 0x7fffu + (b >> 16 & 1u)) >> 16) << 16;
#endif
}

)";
  for (std::size_t at = 0; (at = text.find('@', at)) != std::string::npos;) {
    text.replace(at, 1, qualifiers);
  }
  return text;
}

// Memory holds bit patterns, so only the comparisons need to know of signs.
std::string_view atomic_support(const Program& program) {
  if (!contains(program, program.body, [](Op op) { return op == Op::atomic; })) return {};
  return R"(#ifdef __CUDA_ARCH__
#define combine_add atomicAdd
#define combine_min atomicMin
#define combine_max atomicMax
#define combine_and atomicAnd
#define combine_or atomicOr
#define combine_xor atomicXor
#define combine_signed_min(type, at, x) atomicMin((type*)(at), type(x))
#define combine_signed_max(type, at, x) atomicMax((type*)(at), type(x))
#endif
)";
}

// The table is in global memory, since constant memory serves a plane one address at a time.
std::string aes_support(const Program& program, std::string_view qualifiers) {
  if (!contains(program, program.body, [](Op op) { return op == Op::aes_round; })) return {};
  std::string table;
  for (std::size_t n = 0; n < aes_columns().size(); ++n) {
    table += fmt::format("{}{:#010x},", n % 8 == 0 ? "\n    " : " ", aes_columns()[n]);
  }
  return fmt::format(R"({0} u32 aes_row(u32 word, int row, bool last) {{
  static const u32 columns[256] = {{{1}
  }};
  const u32 mixed = columns[word >> 8 * row & 0xffu];
  const u32 column = last ? mixed >> 8 & 0xffu : mixed;
  return column << 8 * row | column >> (-8 * row & 31);
}}
{0} u32 aes_column(u32 a, u32 b, u32 c, u32 d, bool last) {{
  return aes_row(a, 0, last) ^ aes_row(b, 1, last) ^ aes_row(c, 2, last) ^ aes_row(d, 3, last);
}}

)",
                     qualifiers, table);
}

}  // namespace randjit::detail::c
